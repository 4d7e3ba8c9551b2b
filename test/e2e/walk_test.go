package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var (
	walkSeed  = flag.Uint64("walk-seed", 1, "the first seed of TestRandomWalk")
	walkSeeds = flag.Uint64("walk-seeds", 4, "how many seeds TestRandomWalk runs")
)

const walkSteps = 24

// TestRandomWalk takes an installation through a random history, and checks every run of opgrade against the rules in
// walk_oracle_test.go.
func TestRandomWalk(t *testing.T) {
	t.Parallel()
	for seed := *walkSeed; seed < *walkSeed+*walkSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newRandomWalk(t, seed)
			err := w.upgrade()
			for i := 0; i < walkSteps && err == nil; i++ {
				err = w.step()
			}
			if err == nil {
				err = w.upgrade() // A final run checks the last edits and restores.
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// TestRandomWalkNoticesFaults breaks each of the three guarantees in walk_oracle_test.go on purpose, to prove that the
// random walk detects such a fault.
func TestRandomWalkNoticesFaults(t *testing.T) {
	t.Parallel()
	region := plainField("ConfigMap/settings", "data.region", func(int) any { return "edited" })
	for _, test := range []struct {
		want error
		// misbehave returns flags for the next apply.
		misbehave func(*randomWalk) []string
	}{
		{want: errUnplanned, misbehave: func(w *randomWalk) []string {
			patch := w.meanwhile("patch", "configmap/settings", "-p", `{"data":{"unplanned":"yes"}}`)
			w.world, _ = w.proxied(sandboxtest.Once(writeTo("deployments"), patch))
			return nil
		}},
		{want: errEditLost, misbehave: func(w *randomWalk) []string {
			w.setField(region, 1, "kubectl-edit")
			return []string{"--take", "ConfigMap/$NS/settings:data.region"}
		}},
		{want: errNotApplied, misbehave: func(w *randomWalk) []string {
			w.world, _ = w.proxied(refuseWrites("deployments"))
			return nil
		}},
	} {
		t.Run(test.want.Error(), func(t *testing.T) {
			t.Parallel()
			w := newRandomWalk(t, 1)
			if err := w.upgrade(); err != nil {
				t.Fatal(err)
			}
			flags := test.misbehave(w)
			err := w.converge(nil, append(w.applyOf(w.newRelease(false)), flags...))
			for _, promise := range []error{errUnplanned, errEditLost, errNotApplied} {
				if errors.Is(err, promise) != errors.Is(test.want, promise) {
					t.Errorf("the oracle must report only that %v, and said: %v", test.want, err)
				}
			}
		})
	}
}

// randomWalk is one installation, and what the test knows about its releases and edits.
type randomWalk struct {
	*world
	admin  administrator
	random *rand.Rand
	// steps describes what has happened, for the report of a failure.
	steps []string
	// latest is the newest release, and shipped has the values of every release by its version.
	latest  walkRelease
	shipped map[string]fieldValues
	// edits are the values that administrators have set, which opgrade must keep.
	edits fieldValues
	// recorded are the releases that opgrade has on record as running: the last that succeeded, and those tried since.
	recorded []fieldValues
	backups  []walkBackup
}

func newRandomWalk(t *testing.T, seed uint64) *randomWalk {
	t.Helper()
	w := &randomWalk{
		world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), shipped: map[string]fieldValues{}, edits: fieldValues{},
	}
	w.admin = newAdministrator(w.world)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("To repeat: go test ./test/e2e -run 'TestRandomWalk$' -walk-seed %d -walk-seeds 1\n%s",
				seed, strings.Join(w.steps, "\n"))
		}
	})
	return w
}

func (w *randomWalk) note(format string, args ...any) {
	w.steps = append(w.steps, strings.ReplaceAll(fmt.Sprintf(format, args...), w.ns, "$NS"))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *randomWalk) step() error {
	switch n := w.random.IntN(100); {
	case n < 40:
		for range 1 + w.random.IntN(3) {
			w.editField()
		}
	case n < 43:
		w.deleteObject()
	case n < 60:
		return w.upgrade()
	case n < 64:
		return w.converge(nil, w.applyOf(w.latest))
	case n < 73:
		return w.rollBack(nil)
	case n < 83:
		return w.fail()
	case n < 88:
		w.backUp()
	case n < 96:
		w.restore()
	default:
		w.loseState()
	}
	return nil
}

func (w *randomWalk) newRelease(broken bool) walkRelease {
	previous := w.shipped[w.latest.version()]
	w.latest = w.latest.next(w.random)
	w.latest.broken = broken
	values := w.latest.objects(w.world).values()
	w.shipped[w.latest.version()] = values
	var changes []string
	for _, f := range walkFields() {
		if values[f.fieldRef] != previous[f.fieldRef] {
			changes = append(changes, fmt.Sprintf("\n      %s = %s", f.fieldRef, values[f.fieldRef]))
		}
	}
	w.note("release %s:%s", w.latest.version(), strings.Join(changes, ""))
	return w.latest
}

func (w *randomWalk) applyOf(r walkRelease) []string {
	var documents []string
	objects := r.objects(w.world)
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		documents = append(documents, "# "+name+"\n"+jsonOf(objects[name].Object))
	}
	return []string{"apply", "op", w.file(documents...)}
}

func (w *randomWalk) upgrade() error { return w.converge(nil, w.applyOf(w.newRelease(false))) }

// rollBack returns to any revision that succeeded. It does nothing if there is none.
func (w *randomWalk) rollBack(sabotage sandboxtest.Hook) error {
	log := slices.DeleteFunc(w.admin.log(), func(r history.Revision) bool { return r.Status != history.Succeeded })
	if len(log) == 0 {
		return nil
	}
	return w.converge(sabotage, []string{"rollback", "op", strconv.Itoa(pick(w.random, log...).Number)})
}

// fail leaves a failed revision: either its image never starts, or the server refuses the writes of one stage of the
// plan. A stage's writes run in parallel, so refusing only some would make the result depend on timing and not on the
// seed alone.
func (w *randomWalk) fail() error {
	stage := pick(w.random,
		[]string{"serviceaccounts", "configmaps", "secrets/credentials", "roles"},
		[]string{"rolebindings", "services"}, []string{"deployments"}, []string{"gadgets"})
	switch w.random.IntN(4) {
	case 0:
		return w.converge(nil, w.applyOf(w.newRelease(true)))
	case 1:
		w.note("the server refuses the next run's writes to %s", stage)
		return w.rollBack(refuseWrites(stage...))
	}
	w.note("the server refuses the next run's writes to %s", stage)
	return w.converge(refuseWrites(stage...), w.applyOf(w.newRelease(false)))
}

func refuseWrites(resources ...string) sandboxtest.Hook {
	return func(r sandboxtest.Request) sandboxtest.Action {
		refused := func(resource string) bool { return strings.Contains(r.Path+"/", "/"+resource+"/") }
		if r.Write && slices.ContainsFunc(resources, refused) {
			return sandboxtest.Answer(http.StatusForbidden)
		}
		return sandboxtest.Pass()
	}
}

// converge runs a command as a user would: each time that the plan is blocked, it adds flags that lift the blocks and
// runs the command again.
func (w *randomWalk) converge(sabotage sandboxtest.Hook, command []string) error {
	runner := w.world
	if sabotage != nil {
		runner, _ = w.proxied(sabotage)
	}
	var givenUp surrendered
	for {
		r := observedRun{before: w.admin.objects(), sabotaged: sabotage != nil}
		r.result = runner.run(w.t.Context(), "", slices.Concat(command, []string{"--yes", "--timeout=1m", "-o=json"})...)
		r.after = w.admin.objects()
		if r.stdout == "" {
			return fmt.Errorf("%s made no plan: %s", command, r.stderr)
		}
		r.plan = new(decode[plan.Plan](w.t, r.stdout))
		w.note("%s to %s %s: status %d, %s", command[0], r.plan.To, command[3:], r.status, actions(r.plan))
		if r.shipped = w.shipped[r.plan.To]; command[0] == "rollback" && w.admin.returnsToAdoption(command[2]) {
			r.shipped = nil
		}
		if !r.plan.Blocked {
			w.account(r, givenUp)
		}
		if err := errors.Join(slices.Concat(r.unplanned(), r.lost(w.edits), r.unapplied())...); err != nil {
			return fmt.Errorf("%w\nedits: %s\nnotes: %q", err, jsonOf(r.plan.Edits), r.plan.Notes)
		}
		if !r.plan.Blocked {
			return nil
		}
		flags := w.decide(r.plan, &givenUp)
		if len(flags) == 0 || slices.Contains(command, flags[len(flags)-1]) {
			return fmt.Errorf("no flag lifts the block: %s", jsonOf(r.plan.Findings))
		}
		command = slices.Concat(command, flags)
	}
}

// surrendered lists the fields whose edits the user has given up in answer to a block.
type surrendered struct {
	// taken are the conflicts that were resolved with --take. Such an edit is expected to remain until a run overwrites
	// it.
	taken []fieldRef
	// disowned are the fields that a plan listed as changes while it was blocked because the revisions were missing. By
	// accepting that block, the user declared that their values are not edits.
	disowned []fieldRef
}

// decide returns flags that lift the plan's blocks, and notes which edits those flags give up.
func (w *randomWalk) decide(p *plan.Plan, givenUp *surrendered) (flags []string) {
	for _, e := range p.Edits {
		switch {
		case e.Outcome != "conflict":
		case w.random.IntN(2) == 0:
			flags = append(flags, "--keep="+e.ID)
		default:
			flags, givenUp.taken = append(flags, "--take="+e.ID), append(givenUp.taken, refTo(e.Object, e.Path))
		}
	}
	for _, f := range p.Findings {
		if f.Severity != check.Block || f.Final {
			continue
		}
		flags = append(flags, "--accept="+f.ID)
		if f.ID == check.NewID(check.StateMismatch, "revisions") {
			for _, c := range p.Changes {
				_, fields := shown(c)
				givenUp.disowned = append(givenUp.disowned, fields...)
			}
		}
	}
	return flags
}

// account updates the test's list of edits and releases after a run that was not blocked. An edit is dropped only if
// the user gave it up, if a release has made the same change, or if it is in the metadata of a pruned object.
func (w *randomWalk) account(r observedRun, givenUp surrendered) {
	if r.status == 0 {
		w.recorded = nil
	}
	w.recorded = append(w.recorded, r.shipped)
	after := r.after.values()
	maps.DeleteFunc(w.edits, func(f fieldRef, value string) bool {
		pruned := r.changeOf(f.object).Action == plan.Delete && r.after[f.object] == nil
		return slices.ContainsFunc(givenUp.taken, f.within) && after[f] != value ||
			slices.ContainsFunc(givenUp.disowned, f.within) ||
			r.status == 0 && r.shipped[f] == value ||
			pruned && strings.HasPrefix(f.path, "metadata.")
	})
}
