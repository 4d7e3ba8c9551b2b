package e2e

import (
	"os"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

const (
	frontDoor = "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"
	volumeKey = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: hunter2}}"
	cogAgent  = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent}}"
)

// useRelease gives the Service an address, starts a workload under the service account, and creates an instance.
func (w *world) useRelease() {
	w.t.Helper()
	w.kubectl("patch", "service/door", "--subresource=status", "--type=merge",
		"-p", `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`)
	w.create(replace(cogOperator("1.0.0"), "{name: operator}", "{name: worker}", "Name: cog", "Name: agent"))
	w.createCog()
}

func TestAPlanFindsWhatIsInUseAndWhatIsMissing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(cogs, operator, frontDoor, volumeKey, cogAgent))
	w.useRelease()

	next := w.file(cogOperator("1.0.1"), replace(volumeKey, "hunter2", "hunter3"))
	ids := findingIDs(w.plan(2, "plan", "op", next))
	wantText(t, strings.Join(ids, "\n"), w.expandAll([]string{
		"block missing-reference:ServiceAccount/$NS/cog", "warn unreconciled:cogs.$NS.example.com",
		"warn in-use:ServiceAccount/$NS/agent", "warn in-use:Service/$NS/door:address", "warn in-use:Secret/$NS/key",
	})...)
}

func TestCheckFindsWhatHelmWouldDelete(t *testing.T) {
	t.Parallel()
	if helmProgram() == "" && os.Getenv("CI") == "" {
		t.Skip("needs helm on the PATH or in KUBEBUILDER_ASSETS; set CI to insist")
	}
	w := newWorld(t)
	installed := []string{cogs, operator, frontDoor, volumeKey, cogAgent}
	w.helm("install", "cog", w.folder("Chart.yaml", "{apiVersion: v2, name: cog, version: 1.0.0}",
		"templates/all.yaml", strings.Join(installed, "\n---\n")))
	w.useRelease()
	w.wantList("an unchanged release's findings", findingIDs(w.plan(0, "check", w.file(installed...))))

	// The role for one API group may read everything here but the Secret.
	reader := w.asReader("--instance-groups", "$NS.example.com")
	w.wantList("findings", findingIDs(reader.plan(2, "check", w.file(operator, volumeKey))),
		"block unreconciled:cogs.$NS.example.com", "warn in-use:ServiceAccount/$NS/agent",
		"warn in-use:Service/$NS/door:address", "warn unchecked:in-use")
}

func TestDiffNamesTheFileAndLineOfAnInstance(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	harmless, harmed := w.file(replace(cog, ", colour: red", "")), w.file(strings.TrimSpace(cog))
	args := []string{"diff", w.file(cogs), w.file(replace(cogs, colour, "")), "--instances", harmless, "--instances", harmed}
	locations := finding(t, w.plan(2, args...), check.DataLoss, check.Block).Locations
	if len(locations) != 1 || locations[0].File != harmed || locations[0].Line == 0 {
		t.Fatalf("got the locations %v, want one in %s", locations, harmed)
	}
	wantText(t, w.opgrade(2, args...).stdout, "Cog/shop/one ("+locations[0].String()+")")
}
