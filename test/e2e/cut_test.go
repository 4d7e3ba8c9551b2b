package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// cutScenario is a command that is killed at one write after another.
type cutScenario struct {
	// setUp prepares a fresh world, and returns what to run in it.
	setUp func(*world) cutRun
	// sample is how many cuts are tried unless OPGRADE_ALL_FAULTS is set. Zero means all.
	sample int
}

type cutRun struct {
	// command is cut off. next runs afterwards, and is command again if nil.
	command, next []string
	// state must end as it does when command is left undisturbed and next, if any, follows it.
	// It is compared as JSON, with the world's namespace replaced.
	state func(*world) any
	// afterCut, if set, checks what must hold at every moment.
	afterCut func(*world)
	// done, if set, reports whether the command finished before the cut, for one that would not be idle a second time.
	done func(*world) bool
	// fruitless, if set, is the error with which next may end when the cut left nothing for it to do.
	fruitless string
}

// cut is a kill at one write, before or after the server acts on it.
type cut struct {
	write int
	after bool
}

func (c cut) String() string { return fmt.Sprintf("write %d after %t", c.write, c.after) }

func (c cut) hook() sandboxtest.Hook {
	if c.after {
		return atNthWrite(c.write, sandboxtest.CutAfter())
	}
	return atNthWrite(c.write, sandboxtest.CutBefore())
}

func countWrites(proxy *sandboxtest.Proxy) int {
	return len(slices.DeleteFunc(proxy.Writes(), isLockUpkeep))
}

func everyCut(writes int) (cuts []cut) {
	for i := range writes {
		cuts = append(cuts, cut{i + 1, false}, cut{i + 1, true})
	}
	return cuts
}

func sampled(t *testing.T, cuts []cut, sample int) []cut {
	if sample == 0 || sample >= len(cuts) || allFaults() {
		return cuts
	}
	rand.New(rand.NewPCG(1, uint64(len(t.Name())))).Shuffle(len(cuts), func(i, j int) { cuts[i], cuts[j] = cuts[j], cuts[i] })
	return cuts[:sample]
}

func allFaults() bool { return os.Getenv("OPGRADE_ALL_FAULTS") != "" }

func (s cutScenario) run(t *testing.T) {
	t.Helper()
	w := newWorld(t)
	run := s.setUp(w)
	counted, proxy := w.proxied(nil)
	counted.opgrade(0, run.command...)
	if run.next != nil {
		w.opgrade(0, run.next...)
	}
	want := run.comparableState(w)

	for _, c := range sampled(t, everyCut(countWrites(proxy)), s.sample) {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			s.try(newWorld(t), c, want)
		})
	}
}

// isLockUpkeep picks out the renewals, whose number depends on the machine's speed, and the unlock, after which the job is done.
func isLockUpkeep(r sandboxtest.Request) bool {
	return strings.Contains(r.Path, "/leases/")
}

func (s cutScenario) try(w *world, c cut, want any) {
	run := s.setUp(w)
	r, wasCut := w.kill(c.hook(), run.command...)
	if !wasCut && r.status != 0 {
		w.t.Fatalf("the command failed before it was cut:\n%s", r)
	}
	if run.afterCut != nil {
		run.afterCut(w)
	}
	switch {
	case run.next != nil:
		r = w.run(w.t.Context(), "", run.next...)
	case (c.after || !wasCut) && (w.finished(run.command) || run.done != nil && run.done(w)):
		r = result{} // Running a rollback again would now undo it.
	default:
		r = w.run(w.t.Context(), "", run.command...)
	}
	if r.status != 0 && (run.fruitless == "" || !strings.Contains(r.stderr, run.fruitless)) {
		w.t.Fatalf("the next command ended with status %d:\n%s", r.status, r)
	}
	if diff := cmp.Diff(want, run.comparableState(w)); diff != "" {
		w.t.Errorf("the end state differs from an undisturbed run's (-want +got):\n%s\n%s", diff, r)
	}
}

// finished reports whether command is a rollback that has been recorded as done.
func (w *world) finished(command []string) bool {
	if command[0] != "rollback" {
		return false
	}
	last := w.history(command[1]).Last()
	return last.Restores > 0 && last.Status == "succeeded"
}

func atNthWrite(n int, action sandboxtest.Action) sandboxtest.Hook {
	var seen atomic.Int64
	return func(r sandboxtest.Request) sandboxtest.Action {
		if r.Write && !isLockUpkeep(r) && seen.Add(1) == int64(n) {
			return action
		}
		return sandboxtest.Pass()
	}
}

// kill runs a command until the hook cuts it off, and then lets its lock expire at once.
func (w *world) kill(hook sandboxtest.Hook, command ...string) (r result, wasCut bool) {
	w.t.Helper()
	victim, proxy := w.proxied(hook)
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	ended := make(chan result, 1)
	go func() { ended <- victim.run(ctx, "", command...) }()
	select {
	case r = <-ended:
	case <-proxy.Cut():
		cancel()
		r = <-ended
	}
	wasCut = proxy.WasCut()
	proxy.Reset(nil)
	w.expireLocks()
	return r, wasCut
}

func (w *world) expireLocks() {
	for _, namespace := range []string{w.state, w.ns} { // The lock of a Helm release is in its own namespace.
		leases := w.Clientset(w.t).CoordinationV1().Leases(namespace)
		if err := leases.DeleteCollection(w.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
			w.t.Fatal(err)
		}
	}
}

func (run cutRun) comparableState(w *world) any {
	text, err := json.Marshal(run.state(w))
	if err != nil {
		w.t.Fatal(err)
	}
	return decode[any](w.t, strings.ReplaceAll(string(text), w.ns, "$NS"))
}
