package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source"
)

var pumpAPI = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Pump"}

// chained returns a channel in which each version replaces the one before, and adds its bundles to the package.
func (p *Package) chained(name string, versions ...string) *Channel {
	c := &Channel{Package: p.Name, Name: name}
	for _, version := range versions {
		e := Entry{Name: p.Name + ".v" + version, Version: semver.MustParse(version), Replaces: c.Head}
		c.Entries, c.Head, p.bundles[e.Name] = append(c.Entries, e), e.Name, &listing{version: e.Version}
	}
	return c
}

// workshop returns a catalog of four packages. Each has 1.0.0 to 3.0.0 in its default channel, and 4.0.0 in another.
func workshop(withPump []string) *Catalog {
	c := &Catalog{}
	for _, name := range []string{"app", "belt", "cog", "oil"} {
		p := &Package{Name: name, DefaultChannel: "stable", bundles: map[string]*listing{}}
		p.Channels = []*Channel{p.chained("fast", "3.0.0", "4.0.0"), p.chained("stable", "1.0.0", "2.0.0", "3.0.0")}
		for bundle, l := range p.bundles {
			if slices.Contains(withPump, bundle) {
				l.provides = append(l.provides, pumpAPI)
			}
		}
		c.Packages = append(c.Packages, p)
	}
	return c
}

// requiring parses requirements such as "oil >=1.0.0" and "Pump".
func requiring(needs ...string) (d source.Dependencies) {
	for _, n := range needs {
		if name, versions, _ := strings.Cut(n, " "); name == pumpAPI.Kind {
			d.APIs = append(d.APIs, metav1.GroupVersionKind(pumpAPI))
		} else {
			d.Packages = append(d.Packages, source.RequiredPackage{Name: name, Range: versions})
		}
	}
	return d
}

func TestDependencies(t *testing.T) {
	type needs = map[string][]string
	oilAt := func(version string) Present { return Present{Package: "oil", Version: version} }
	for _, tc := range []struct {
		name string
		// needs holds the requirements of every bundle of a package.
		needs         needs
		withPump      []string
		cluster       Cluster
		pumpServed    bool
		want, wantErr string
	}{
		{name: "the default channel's head", needs: needs{"app": {"oil"}}, want: "oil.v3.0.0"},
		{name: "nearest the head", needs: needs{"app": {"oil <3.0.0"}}, want: "oil.v2.0.0"},
		{name: "another channel", needs: needs{"app": {"oil >3.0.0"}}, want: "oil.v4.0.0"},
		{
			name:  "deepest first, and once",
			needs: needs{"app": {"cog", "oil"}, "cog": {"oil"}}, want: "oil.v3.0.0 cog.v3.0.0",
		},
		{name: "a cycle", needs: needs{"app": {"cog"}, "cog": {"app"}}, want: "cog.v3.0.0"},
		{name: "a cycle to another version", needs: needs{"app": {"cog"}, "cog": {"app 1.0.0"}}, wantErr: "--version"},
		{name: "two ranges", needs: needs{"app": {"oil", "cog"}, "cog": {"oil <3.0.0"}}, want: "oil.v2.0.0 cog.v3.0.0"},
		{
			name: "a conflict", needs: needs{"app": {"oil 1.0.0", "cog"}, "cog": {"oil 2.0.0"}},
			wantErr: "app.v3.0.0 needs oil 1.0.0 and cog.v3.0.0 needs oil 2.0.0, and no bundle of oil fits",
		},
		{name: "not in the catalog", needs: needs{"app": {"grease", "Pump"}}},
		{name: "installed", needs: needs{"app": {"oil"}}, cluster: Cluster{Present: []Present{oilAt("1.0.0")}}},
		{
			name: "installed, but too old for the second", needs: needs{"app": {"oil", "cog"}, "cog": {"oil 2.0.0"}},
			cluster: Cluster{Present: []Present{oilAt("1.0.0")}}, want: "oil.v2.0.0 cog.v3.0.0",
		},
		{
			name: "installed and too new", needs: needs{"app": {"oil 1.0.0"}},
			cluster: Cluster{Present: []Present{oilAt("2.0.0")}},
			wantErr: "no path there from the installed oil.v2.0.0",
		},
		{
			name: "installed by another tool", needs: needs{"app": {"oil 2.0.0"}},
			cluster: Cluster{Present: []Present{{Package: "oil", Version: "1.0.0", Fixed: "OLM manages it"}}},
			wantErr: "OLM manages it",
		},
		{
			name:  "an operator outside the plan is spared, but the root's old pin is not",
			needs: needs{"app": {"oil >1.0.0"}},
			cluster: Cluster{Present: []Present{
				oilAt("1.0.0"), {Package: "belt", Requires: requiring("oil <3.0.0")},
				{Package: "app", Requires: requiring("oil 1.0.0")},
			}},
			want: "oil.v2.0.0",
		},
		{
			name:  "an API",
			needs: needs{"app": {"Pump"}}, withPump: []string{"oil.v1.0.0", "oil.v2.0.0"}, want: "oil.v2.0.0",
		},
		{name: "a served API", needs: needs{"app": {"Pump"}}, withPump: []string{"oil.v1.0.0"}, pumpServed: true},
		{
			name:  "an API that an interrupted install left",
			needs: needs{"app": {"Pump"}}, withPump: []string{"oil.v1.0.0"},
			pumpServed: true, cluster: Cluster{Unfinished: []string{"oil"}}, want: "oil.v1.0.0",
		},
		{
			name:  "an API of two packages",
			needs: needs{"app": {"Pump"}}, withPump: []string{"cog.v1.0.0", "oil.v1.0.0"},
			wantErr: "several packages provide: cog, oil",
		},
		{
			name: "a required package settles an API", needs: needs{"app": {"Pump", "oil"}},
			withPump: []string{"cog.v1.0.0", "oil.v2.0.0"}, want: "oil.v2.0.0",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := workshop(tc.withPump)
			stable := c.Packages[0].Channels[1]
			tc.cluster.Serves = func(schema.GroupVersionKind) bool { return tc.pumpServed }
			root := Choice{Package: c.Packages[0], Channel: stable, Entry: stable.Entries[2]}
			chosen, err := c.Dependencies(root, tc.cluster,
				func(c Choice) (source.Dependencies, error) { return requiring(tc.needs[c.Package.Name]...), nil })
			if (err == nil) != (tc.wantErr == "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Fatalf("got the error %v, want %q", err, tc.wantErr)
			}
			var names []string
			for _, choice := range chosen {
				names = append(names, choice.Name)
			}
			if got := strings.Join(names, " "); err == nil && got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
