package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func writeTo(resource string) func(sandboxtest.Request) bool {
	return func(r sandboxtest.Request) bool { return r.Write && strings.Contains(r.Path, resource) }
}

// meanwhile runs kubectl from the proxy's goroutine.
func (w *world) meanwhile(args ...string) sandboxtest.Action {
	return sandboxtest.First(func() {
		if _, err := w.TryKubectl(w.t, "", w.expandAll(append([]string{"-n", w.ns}, args...))...); err != nil {
			w.t.Error(err)
		}
	})
}

// TestFlakyServer fails a share of all requests, reads and dry runs too. One run must still do the job.
func TestFlakyServer(t *testing.T) {
	t.Parallel()
	calm := newWorld(t)
	s := editedStory(calm)
	calm.apply(s.v2)
	want := cutRun{state: s.state(true)}.comparableState(calm)

	seeds := 1
	if allFaults() {
		seeds = 10
	}
	for _, code := range []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusConflict} {
		for seed := range seeds {
			t.Run(fmt.Sprintf("%d seed %d", code, seed), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				s := editedStory(w)
				flaky, _ := w.proxied(failSome(code, uint64(seed)))
				flaky.apply(s.v2)
				if diff := cmp.Diff(want, cutRun{state: s.state(true)}.comparableState(w)); diff != "" {
					t.Errorf("the end state differs from an undisturbed run's (-want +got):\n%s", diff)
				}
			})
		}
	}
}

// failSome answers one request in five with the code. Only a write to an existing object can be a conflict.
func failSome(code int, seed uint64) sandboxtest.Hook {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, uint64(code)))
	return func(r sandboxtest.Request) sandboxtest.Action {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(5) > 0 || code == http.StatusConflict && (!r.Write || r.Method == http.MethodPost) {
			return sandboxtest.Pass()
		}
		return sandboxtest.Answer(code)
	}
}

func TestChangeBetweenPlanAndWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		at           string
		change       []string
		status       int
		object, path string
		want         string
	}{
		"an edit":               {"deployments", []string{"set", "image", deployment, "manager=example.com/mine"}, 1, deployment, manager + ".image", "example.com/mine"},
		"an edit elsewhere":     {"deployments", []string{"scale", deployment, "--replicas=4"}, 1, deployment, ".spec.replicas", "4"},
		"an annotation":         {"deployments", []string{"annotate", deployment, "team=a"}, 0, deployment, ".metadata.annotations.team", "a"},
		"a new object":          {"configmaps/new", []string{"create", "configmap", "new", "--from-literal=a=mine"}, 1, "configmap/new", ".data.a", "mine"},
		"an edit of the pruned": {"configmaps/old", []string{"patch", "configmap/old", "-p", `{"data":{"a":"mine"}}`}, 1, "configmap/old", ".data.a", "mine"},
		"a deletion":            {"deployments", []string{"delete", deployment}, 1, "deployments", ".items", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(operator, configMap("old", "a: b")))
			raced, _ := w.proxied(sandboxtest.Once(writeTo(c.at), w.meanwhile(c.change...)))
			r := raced.opgrade(c.status, applyCommand(w.file(operatorAt("2.0.0"), configMap("new", "a: b")))...)
			if c.status != 0 {
				wantText(t, r.stderr, "after the plan was made")
			}
			w.wantField(c.object, "{"+c.path+"}", c.want)
		})
	}
}

// stuck starts an upgrade that waits for ever, and returns once it holds the lock.
func (w *world) stuck(ctx context.Context) <-chan result {
	waiting, ended := make(chan struct{}), make(chan result, 1)
	watched, _ := w.proxied(sandboxtest.Once(writeTo("deployments"), sandboxtest.First(func() { close(waiting) })))
	broken := w.file(operatorAt("2.0.0", "com/operator", "com/broken"))
	go func() { ended <- watched.run(ctx, "", applyCommand(broken)...) }()
	select {
	case <-waiting:
	case r := <-ended:
		w.t.Fatalf("the upgrade ended early:\n%s", r)
	}
	return ended
}

func TestTwoRunsAtOnceAndCtrlC(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := w.stuck(ctx)

	holder := w.kubectl("get", "-n", w.state, "lease/opgrade.op", "-o", "jsonpath={.spec.holderIdentity}")
	v3 := w.file(operatorAt("3.0.0"))
	wantText(t, w.opgrade(1, applyCommand(v3)...).stderr, "locked by "+holder)
	w.opgrade(0, "plan", "op", v3)

	interrupt()
	wantText(t, (<-first).stderr, "interrupted", "run the command again")
	w.wantList("edits", outcomes(w.apply(v3)))
	w.wantHistory("1 succeeded install 1.0.0", "2 pending upgrade 2.0.0", "3 succeeded upgrade 3.0.0")
}

func TestLostLockStopsTheRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	first := w.stuck(t.Context())
	w.kubectl("patch", "-n", w.state, "lease/opgrade.op", "-p", `{"spec":{"holderIdentity":"another"}}`)
	wantText(t, (<-first).stderr, "the lock was lost")

	v3 := w.file(operatorAt("3.0.0"))
	wantText(t, w.opgrade(1, applyCommand(v3)...).stderr, "locked by another")
	w.kubectl("patch", "-n", w.state, "lease/opgrade.op", "-p", `{"spec":{"leaseDurationSeconds":1,"renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	w.apply(v3)
}

func TestRevisionMovesBetweenPlanAndLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	v3 := w.file(operatorAt("3.0.0"))
	overtake := sandboxtest.First(func() { w.run(t.Context(), "", applyCommand(v3)...) })
	late, _ := w.proxied(sandboxtest.Once(writeTo("leases"), overtake))
	wantText(t, late.opgrade(1, applyCommand(w.file(operatorAt("2.0.0")))...).stderr, "changed by another run")
	w.wantHistory("1 succeeded install 1.0.0", "2 succeeded upgrade 3.0.0")
}

func TestWebhookThatIsDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(gadgets, gadget))
	server := sandboxtest.NewAdmissionWebhook(t, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true}
	})
	server.Stop()
	w.create(gadgetWebhook(server))
	v2 := w.file(gadgets, replace(gadget, "size: 1", "size: 2"))
	sandboxtest.Eventually(t, func() error {
		if p := w.plan(0, "plan", "op", v2); len(p.Findings) != 1 || p.Findings[0].Check != check.Unchecked {
			return fmt.Errorf("findings: %+v", p.Findings)
		}
		return nil
	})
	wantText(t, w.opgrade(1, applyCommand(v2, "--timeout", "1s")...).stderr, "failed calling webhook")

	// It comes back, by going away, while the next run waits for it.
	var tries int
	secondTry := func(r sandboxtest.Request) bool {
		if writeTo("gadgets/one")(r) {
			tries++
			return tries == 2
		}
		return false
	}
	patient, _ := w.proxied(sandboxtest.Once(secondTry, w.meanwhile("delete", "validatingwebhookconfiguration/$NS")))
	patient.apply(v2)
	w.wantField(oneGadget, "{.spec.size}", "2")
}

func TestAPIServerRestart(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	s := editedStory(w)
	var (
		restarting sync.WaitGroup
		outage     time.Duration
	)
	restart := sandboxtest.First(func() {
		restarting.Go(func() {
			start := time.Now()
			if err := w.Restart(t.Context()); err != nil {
				t.Error(err)
			}
			outage = time.Since(start)
		})
	})
	shaken, _ := w.proxied(sandboxtest.Once(writeTo("deployments/operator"), restart))
	r := shaken.run(t.Context(), "", applyCommand(s.v2)...)
	restarting.Wait()
	switch {
	case outage == 0 || r.status != 0 && outage < 10*time.Second:
		t.Fatalf("after an outage of %s the run ended with status %d:\n%s", outage, r.status, r)
	case r.status != 0: // On a slow machine the outage outlasts a run's patience.
		w.expireLocks()
		w.apply(s.v2)
	}
	w.wantField(deployment, "{"+manager+".image} {"+manager+".args} {.spec.replicas}", `example.com/operator:2.0.0 ["--level=info","--new","--debug"] 3`)
}
