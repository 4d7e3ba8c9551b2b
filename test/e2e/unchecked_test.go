package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// answering returns the world with each request whose path has that part answered with the code.
func (w *world) answering(code int, part string) *world {
	failing, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
		if strings.Contains(r.Path, part) {
			return sandboxtest.Answer(code)
		}
		return sandboxtest.Pass()
	})
	return failing
}

func TestADeniedCheckThatCannotRunBlocks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	installed := w.create(cogs, cogAccess, operator)
	for _, unreadable := range []string{"/clusterrolebindings", "/deployments"} {
		blind := w.answering(http.StatusForbidden, unreadable)
		finding(t, blind.plan(0, "check", installed), check.Unchecked, check.Warn)
		finding(t, blind.plan(2, "check", installed, "--deny", "permissions"), check.Unchecked, check.Block)
		blind.opgrade(0, "check", installed, "--deny", "permissions", "--accept", "unchecked:permissions")
	}
	wantText(t, w.opgrade(2, "check", installed, "--deny", "recreate").stdout, "unchecked:recreate")

	lossy := w.file(replace(cogs, colour, ""), cogAccess, operator)
	w.opgrade(0, "diff", installed, lossy)
	w.opgrade(0, "diff", installed, installed, "--deny", "data-loss")
	wantText(t, w.opgrade(2, "diff", installed, lossy, "--deny", "data-loss").stdout, "--instances")
}

func TestAPlanWithoutDryRunOrNamespaceCannotHonourADenial(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	next := w.file(operatorAt("2.0.0"))
	w.opgrade(0, "plan", "op", next, "--deny", "recreate", "--deny", "rejected")
	w.kubectl("create", "clusterrole", w.ns, "--verb=get,list", "--resource=*.*")
	w.kubectl("create", "clusterrolebinding", w.ns, "--clusterrole", w.ns, "--user", w.ns)
	reader, err := w.User(w.ns)
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, func() error {
		_, err := w.TryKubectl(t, "", "get", "namespaces", "--as", w.ns)
		return err
	})
	confined, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
		if r.Path == "/api/v1/namespaces/"+w.ns {
			return sandboxtest.Answer(http.StatusForbidden)
		}
		return sandboxtest.Pass()
	})
	for denied, limited := range map[string]*world{"recreate": w.as(reader), "rejected": confined} {
		limited.opgrade(0, "plan", "op", next)
		wantText(t, limited.opgrade(2, "plan", "op", next, "--deny", denied).stdout, "unchecked:"+denied)
	}
}

func TestAHiddenServerVersionWarns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.answering(http.StatusForbidden, "/version").plan(0, "plan", "op", w.file(configMap("a", "")))
	wantText(t, finding(t, p, check.Unchecked, check.Warn).Message, "version is unknown")
}

func TestEveryReadOutlastsOneFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	installed := w.create(cogs, cogAccess, operator)
	w.createCog()
	for _, command := range [][]string{
		{"check", installed}, {"plan", "op", installed}, {"pending"}, {"instances", "list", "cogs.$NS.example.com"},
	} {
		var (
			mutex sync.Mutex
			reads = map[string]int{}
		)
		flaky, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
			mutex.Lock()
			defer mutex.Unlock()
			// Discovery takes two requests, and is repeated as a whole.
			if reads[r.String()]++; r.Method == http.MethodGet && r.Path != "/api" && reads[r.String()]%2 == 1 {
				return sandboxtest.Answer(http.StatusServiceUnavailable)
			}
			return sandboxtest.Pass()
		})
		if got := flaky.opgrade(0, command...).stdout; strings.Contains(got, "unchecked") {
			t.Errorf("%s left something unchecked:\n%s", command, got)
		}
	}
}
