package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// part is one version of a package whose objects all have the package's name. Its kind is the name with a capital.
type part struct {
	name, version string
	// properties are further properties in the catalog.
	properties []string
	// ships is a further object of the bundle, if it is not empty.
	ships string
}

func pinned(name, version string) string {
	return fmt.Sprintf("{type: olm.package.required, value: {packageName: %s, versionRange: %s}}", name, version)
}

// partsCatalog writes a catalog in which each version of a package replaces the one before.
func (w *world) partsCatalog(parts ...part) string {
	w.t.Helper()
	documents, entries, previous := []string{""}, map[string][]string{}, map[string]string{}
	for _, p := range parts {
		name, kind := p.name+".v"+p.version, strings.ToUpper(p.name[:1])+p.name[1:]
		entries[p.name] = append(entries[p.name], fmt.Sprintf("{name: %s, replaces: %q}", name, previous[p.name]))
		previous[p.name] = name
		properties := append([]string{
			fmt.Sprintf("{type: olm.package, value: {packageName: %s, version: %s}}", p.name, p.version),
			fmt.Sprintf("{type: olm.gvk, value: {group: $NS.example.com, version: v1, kind: %s}}", kind),
		}, p.properties...)
		manifests := w.manifestsOf(cogRelease{
			version: p.version, pairs: []string{"name: operator", "name: cog", "cog", p.name, "Cog", kind},
		})
		for manifest := range strings.SplitSeq(strings.TrimSuffix(manifests+"---"+w.expand(p.ships), "---"), "---") {
			object, err := yaml.YAMLToJSON([]byte(manifest))
			if err != nil {
				w.t.Fatal(err)
			}
			data, _ := json.Marshal(object) // Bytes become base64.
			properties = append(properties, "{type: olm.bundle.object, value: {data: "+string(data)+"}}")
		}
		documents = append(documents, fmt.Sprintf("{schema: olm.bundle, package: %s, name: %s, properties: [%s]}",
			p.name, name, strings.Join(properties, ", ")))
	}
	for name, list := range entries {
		documents = append(documents, "{schema: olm.package, name: "+name+", defaultChannel: stable}",
			"{schema: olm.channel, package: "+name+", name: stable, entries: ["+strings.Join(list, ", ")+"]}")
	}
	return w.file(documents...)
}

// machineCatalog has a machine that pins oil to its own version, and needs the API of the package belt.
func (w *world) machineCatalog() string {
	parts := []part{{name: "belt", version: "1.0.0"}}
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0", "1.3.0"} {
		const belt = "{type: olm.gvk.required, value: {group: $NS.example.com, version: v1, kind: Belt}}"
		parts = append(parts, part{name: "oil", version: version},
			part{name: "machine", version: version, properties: []string{pinned("oil", version), belt}})
	}
	return w.partsCatalog(parts...)
}

func withDependencies(verb, catalog, version string, flags ...string) []string {
	if verb == "apply" {
		flags = append(flags, "--yes")
	}
	args := []string{verb, "machine", "--catalog", catalog, "--version", version, "--with-dependencies"}
	return append(args, flags...)
}

type togetherOutput struct {
	plan.Plan
	Dependencies []report.Move
	Replanned    []plan.Plan
}

func (w *world) together(status int, args []string) togetherOutput {
	w.t.Helper()
	return decode[togetherOutput](w.t, w.opgrade(status, append(args, "-o", "json")...).stdout)
}

func TestExactPinsMoveTogether(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	catalog := w.machineCatalog()
	alone := w.plan(2, "plan", "machine", "--catalog", catalog, "--version", "1.0.0")
	finding(t, alone, check.Requirements, check.Block)

	// The namespace does not exist, so all three plans would create it.
	install := func(verb string, flags ...string) []string {
		return withDependencies(verb, catalog, "1.0.0", append(flags, "-n", "$NS-new")...)
	}
	planned := w.together(3, install("plan", "--exit-code"))
	w.opgrade(2, install("apply", "--expect", "0123")...)
	applied := w.together(0, install("apply", "--expect", planned.Digest))
	if len(applied.Dependencies) != 2 || applied.Replanned != nil {
		t.Errorf("want two dependencies, and no plan beyond those that were shown: %+v", applied)
	}
	w.wantList("belt", w.versions("belt"), "install 1.0.0 succeeded")

	oil := []string{"plan", "oil", "--catalog", catalog, "--version", "1.1.0", "-n", "$NS-new"}
	wantText(t, finding(t, w.plan(2, oil...), check.BreaksDependent, check.Block).Message,
		"machine 1.0.0 needs the package oil 1.0.0")
	w.opgrade(0, append(oil, "--accept", "breaks-dependent")...)
	wantText(t, w.opgrade(2, "uninstall", "belt", "--dry-run").stdout, "machine 1.0.0 needs Belt")

	shown := w.opgrade(0, withDependencies("apply", catalog, "1.1.0", "-n", "$NS-new")...).stdout
	wantText(t, shown, "Together, in this order", "oil.v1.1.0", "machine.v1.1.0")
	wantText(t, w.opgrade(2, "rollback", "oil", "--dry-run", "-n", "$NS-new").stdout,
		"machine 1.1.0 needs the package oil 1.1.0")
	finding(t, w.plan(0, "rollback", "machine", "--dry-run", "-n", "$NS-new"), check.Requirements, check.Warn)

	// Each has two hops to go, and the machine passes through a version whose pin does not hold.
	w.opgrade(0, withDependencies("apply", catalog, "1.3.0", "-n", "$NS-new")...)
	for _, name := range []string{"oil", "machine"} {
		w.wantList(name, w.versions(name),
			"install 1.0.0 succeeded", "upgrade 1.1.0 succeeded", "upgrade 1.2.0 succeeded", "upgrade 1.3.0 succeeded")
	}
}

func TestDependenciesAreResumedAfterAFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	catalog := w.machineCatalog()
	// The first failure leaves the CRD of belt served, and its operator missing. The second comes between the two pins.
	for _, run := range [][2]string{{"1.0.0", "belt"}, {"1.1.0", "machine"}} {
		command := withDependencies("apply", catalog, run[0])
		failing, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
			if r.Write && strings.HasSuffix(r.Path, "/deployments/"+run[1]) {
				return sandboxtest.Answer(http.StatusForbidden)
			}
			return sandboxtest.Pass()
		})
		wantText(t, failing.opgrade(1, command...).stderr, "run the same command again")
		w.opgrade(0, command...)
	}
	for name, version := range map[string]string{"belt": "1.0.0", "oil": "1.1.0", "machine": "1.1.0"} {
		w.wantField("deployment/"+name, "{"+manager+".image}", "example.com/"+name+":"+version)
	}
}

func TestAProblemInAnyPlanStopsThemAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	proxied, proxy := w.proxied(nil)
	needsOil := part{name: "machine", version: "1.0.0", properties: []string{pinned("oil", "1.0.0")}}
	needsMore := needsOil
	needsMore.properties = []string{pinned("oil", "1.0.0"), pinned("grease", "1.0.0")}
	oil := part{name: "oil", version: "1.0.0"}
	blocked := proxied.together(2, withDependencies("apply", w.partsCatalog(oil, needsMore), "1.0.0"))
	if !blocked.Blocked {
		t.Errorf("want a blocked plan: %+v", blocked)
	}
	oil.ships, needsOil.ships = configMap("settings", ""), configMap("settings", "")
	clash := proxied.opgrade(1, withDependencies("apply", w.partsCatalog(oil, needsOil), "1.0.0")...)
	wantText(t, clash.stderr, "both oil and machine have ConfigMap")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("something was written: %v", writes)
	}
}

func TestWhatTheLastHopLacksBlocksTheFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	catalog := w.partsCatalog(
		part{name: "machine", version: "1.0.0"}, part{name: "machine", version: "1.1.0"},
		part{name: "machine", version: "1.2.0", properties: []string{pinned("grease", "1.0.0")}})
	w.opgrade(0, withDependencies("apply", catalog, "1.0.0")...)
	wantText(t, w.opgrade(2, withDependencies("apply", catalog, "1.2.0")...).stdout,
		"machine.v1.2.0 needs the package grease")
	w.wantList("machine", w.versions("machine"), "install 1.0.0 succeeded")
}

func TestTheRequirementsOfAnOlderRevisionAreReadFromItsSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	catalog := w.machineCatalog()
	w.opgrade(0, withDependencies("apply", catalog, "1.0.0")...)
	const head, annotation = "secret/opgrade.machine.v1", "opgrade.dev/summary"
	summary := decode[map[string]any](t, w.get(head, "-n", w.state).GetAnnotations()[annotation])
	delete(summary, "requires")
	older, _ := json.Marshal(summary) // It was just decoded.
	w.kubectl("annotate", head, "-n", w.state, "--overwrite", annotation+"="+string(older))

	finding(t, w.plan(2, "uninstall", "oil", "--dry-run"), check.BreaksDependent, check.Block)
	if err := os.Remove(catalog); err != nil {
		t.Fatal(err)
	}
	wantText(t, finding(t, w.plan(0, "uninstall", "oil", "--dry-run"), check.Unchecked, check.Warn).Message,
		"machine 1.0.0")
}

func TestADependencyThatRunsElsewhereIsNotInstalledTwice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(replace(cogs, "cog", "oil", "Cog", "Oil"))
	command := withDependencies("plan", w.machineCatalog(), "1.0.0")
	wantText(t, w.opgrade(1, command...).stderr, "oil: ", "may run in another namespace")
	w.opgrade(0, append(command, "--adopt")...)
}

func TestAPolicySaysWhichPoliciesToAdd(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	content, err := os.ReadFile(g.machineCatalog())
	if err != nil {
		t.Fatal(err)
	}
	g.content.Store(new(string(content)))
	g.govern("subscription: {name: cog", "subscription: {name: machine")
	wantText(t, g.await("pending=machine.v1.3.0:Held").Summary,
		"subscription.name belt", `subscription.name oil, or change the one that exists, with versions ["1.3.0"]`)
}

func TestPoliciesThatAreTiedByAPinSayHowToMove(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	content, err := os.ReadFile(g.machineCatalog())
	if err != nil {
		t.Fatal(err)
	}
	g.content.Store(new(string(content)))
	g.opgrade(0, withDependencies("apply", g.url, "1.0.0")...)
	govern := func(name string, pairs ...string) {
		g.policy = name
		g.govern(append([]string{"name: cog", "name: " + name}, pairs...)...)
	}
	govern("oil", "#more", `versions: ["<=1.1.0"]`)
	g.await("pending=oil.v1.1.0:Held", "move both with `opgrade apply machine --catalog "+g.url)
	govern("machine", "#more", `versions: ["<=1.1.0"]`)
	_, command, _ := strings.Cut(g.await("pending=machine.v1.1.0:Held", "run `opgrade").Summary, "run `opgrade ")
	govern("machine", "#more", "upgradeApproval: None") // The controller would race the command for the lock.
	g.await("pending=machine.v1.1.0:ApprovalRequired")
	g.opgrade(0, append(strings.Fields(strings.TrimSuffix(command, "`")), "--yes")...)
	g.await("installed=machine.v1.1.0")

	govern("oil", "musthave", "mustnothave")
	g.await("reason=Error", "machine 1.1.0 needs")
	govern("oil", "musthave", "mustnothave", "#more", "checks: {accept: [breaks-dependent]}")
	g.await("reason=NothingToRemove")
}
