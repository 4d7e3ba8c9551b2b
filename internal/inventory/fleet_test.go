package inventory

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestFleetComparesOperatorsByTheirCRDs(t *testing.T) {
	t.Parallel()
	type running struct{ name, crd, version string }
	for name, c := range map[string]struct {
		clusters []running
		want     []string
	}{
		"one operator under two names": {
			clusters: []running{{name: "a", crd: "x", version: "1.9.0"}, {name: "b", crd: "x", version: "1.10.0"}},
			want:     []string{"a skew=true newest=1.10.0 behind=[0]"},
		},
		"two operators under one name": {
			clusters: []running{{name: "a", crd: "x", version: "1.0.0"}, {name: "a", crd: "y", version: "2.0.0"}},
			want:     []string{"a skew=false newest=1.0.0 behind=[]", "a skew=false newest=2.0.0 behind=[]"},
		},
		"a leading v and an unknown version are no skew": {
			clusters: []running{{crd: "x", version: "v1.0.0"}, {crd: "x", version: "1.0.0"}, {crd: "x"}},
			want:     []string{" skew=false newest=v1.0.0 behind=[]"},
		},
		"a tag is not behind a version": {
			clusters: []running{{crd: "x", version: "latest"}, {crd: "x", version: "1.0.0"}, {crd: "x", version: "2.0.0"}},
			want:     []string{" skew=true newest=2.0.0 behind=[1]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var clusters []Overview
			for i, r := range c.clusters {
				o := Operator{Name: r.name, Version: r.version, Details: Details{CRDs: []Definition{{Name: r.crd}}}}
				clusters = append(clusters, Overview{Context: fmt.Sprint(i), Operators: []Operator{o}})
			}
			var got []string
			for _, s := range NewFleet(clusters...).Matrix {
				var behind []string
				for _, p := range s.Placements {
					if p.Behind {
						behind = append(behind, p.Context)
					}
				}
				got = append(got, fmt.Sprintf("%s skew=%t newest=%s behind=%v", s.Name, s.Skew, s.Newest, behind))
			}
			expect.Equal(t, got, c.want)
		})
	}
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start, end := time.Now(), make(chan struct{})
		defer close(end)
		read := func(_ context.Context, name string) (Overview, error) {
			switch name {
			case "hangs":
				<-end
			case "fails":
				return Overview{}, errors.New("refused")
			}
			return Overview{Server: time.Since(start).String()}, nil
		}
		clusters := ReadFleet(t.Context(), []string{"hangs", "fails", "works"}, time.Minute, read).Clusters
		expect.Equal(t, clusters[0].Error, "it was not read within 1m0s; raise --timeout if it is only slow")
		expect.Equal(t, clusters[1].Error, "refused")
		expect.Equal(t, clusters[2], Overview{Context: "works", Server: "0s"})
	})
}
