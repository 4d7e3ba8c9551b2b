package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestStatusListsEveryOperator(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	wantText(t, w.opgrade(0, "status").stdout, "No operators were found.")

	w.apply(w.file(replace(gadgets, "$NS", "ours"), replace(operator, "name: operator", "name: ours")))
	w.opgrade(0, "apply", "damaged", w.file(configMap("damaged", "")), "--yes")
	w.Kubectl(t, "-n", w.state, "annotate", "secrets", "-l", "opgrade.dev/installation=damaged", "--overwrite", "opgrade.dev/summary={")

	// kubectl installed this one. It has more instances than fit a page, and has moved its storage.
	w.create(cogs, cogAccess, cogOperator("1.4.0"))
	w.createCog()
	var many []string
	for i := range 60 {
		many = append(many, replace(cog, "one", strings.Repeat("x", i+1)))
	}
	w.create(many...)
	w.kubectl("patch", cogCRD, "--type=json", "-p", `[{"op":"copy","from":"/spec/versions/0","path":"/spec/versions/-"},
		{"op":"replace","path":"/spec/versions/1/name","value":"v2"},{"op":"replace","path":"/spec/versions/0/storage","value":false}]`)

	w.create(replace(gadgets, "$NS", "belts"))
	w.createCSV("belt-operator.v2.1.0", "belts", "2.1.0", "gadgets.belts.example.com")

	r := w.opgrade(1, "status")
	wantText(t, r.stderr, "revision 1 of damaged")
	table := strings.Join(strings.Fields(r.stdout), " ")
	wantText(t, table, "op default opgrade 1.0.0 - healthy", "damaged - opgrade unknown - unreadable",
		"belts default OLM 2.1.0 belt-operator.v2.1.0", "default.example.com default kubectl 1.4.0 - ", " 61 default.example.com",
		"cogs.default.example.com may still be stored as v1")
	if strings.Count(table, "ours.example.com") != 1 {
		t.Errorf("an installation's CRD is listed again:\n%s", r)
	}

	narrow := w.asReader("--instance-groups", "belts.example.com")
	overview := decode[inventory.Overview](t, narrow.opgrade(0, "status", "-o", "json").stdout)
	counted := map[string]bool{}
	for _, operator := range overview.Operators {
		counted[operator.Name] = operator.Instances != nil
	}
	if known, listed := counted["default.example.com"]; known || !listed || !counted["belts"] {
		t.Errorf("with the right to list only belts, the counted operators are %v", counted)
	}
	wantText(t, strings.Join(overview.Warnings, "\n"), "listing cogs.default.example.com", "reading revisions")
}

func TestStatusFailsIfTheClusterGoesAway(t *testing.T) {
	t.Parallel()
	var gone atomic.Bool
	w, _ := newWorld(t).proxied(func(r sandboxtest.Request) sandboxtest.Action {
		if strings.HasSuffix(r.Path, "/secrets") { // The revisions are the first thing read after discovery.
			gone.Store(true)
		}
		if gone.Load() {
			return sandboxtest.Answer(http.StatusUnauthorized) // Unlike a broken connection, this is not retried.
		}
		return sandboxtest.Pass()
	})
	wantText(t, w.opgrade(1, "status", "--contexts", "*").stdout, "1 more could not be read", "cannot reach the cluster")
}
