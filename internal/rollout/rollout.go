package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// planners is how many clusters are planned at once. Planning only reads, so Options.Parallel does not limit it.
const planners = 8

// Cluster is one cluster of a rollout.
type Cluster struct {
	Context string
	// Connect returns the cluster's Upgrader.
	Connect func() (*upgrade.Upgrader, error)
	// Requests passes each of the cluster's requests to handle, in order, and stops at the first error. There is more
	// than one on a catalog's upgrade path. In a dry run, it passes only the first.
	Requests func(ctx context.Context, u *upgrade.Upgrader, dryRun bool, handle Handler) error
}

// Handler plans one request, and applies it at the cluster's turn.
type Handler func(context.Context, upgrade.Request) error

// Options say how a rollout proceeds.
type Options struct {
	// Soak is for how long all clusters of a wave must have been healthy before the wave is done.
	Soak time.Duration
	// Parallel is how many clusters of a wave are upgraded at once. It is at least 1.
	Parallel int
	// Progress receives the events of all clusters, from any goroutine.
	Progress func(Event)
}

// Event reports progress on one cluster, or of the whole rollout if Context is empty.
type Event struct {
	Context string
	plan.Event
	// Last reports that the cluster has nothing more to do for now.
	Last bool
}

// Rollout is one run of a command on many clusters.
type Rollout struct {
	options Options
	waves   [][]*member
}

// New returns a rollout. It contacts no cluster.
func New(waves [][]Cluster, options Options) *Rollout {
	r := &Rollout{options: options, waves: make([][]*member, len(waves))}
	seen := &sync.Map{}
	for i, wave := range waves {
		for _, c := range wave {
			result := Result{Context: c.Context, Wave: i + 1, State: Skipped}
			r.waves[i] = append(r.waves[i], &member{Cluster: c, options: options, seen: seen, result: result})
		}
	}
	return r
}

// Plan plans every cluster, and writes nothing. Its error wraps upgrade.ErrBlocked if any cluster is blocked or cannot
// be planned.
func (r *Rollout) Plan(ctx context.Context) error {
	members := slices.Concat(r.waves...)
	r.say("Planning " + text.Count(len(members), "cluster"))
	var group errgroup.Group
	group.SetLimit(planners)
	for _, m := range members {
		group.Go(func() error {
			m.planAhead(ctx)
			return nil
		})
	}
	_ = group.Wait() // Each member keeps its own error.
	var identities []identity
	for _, m := range members {
		if m.shown != nil {
			identities = append(identities, identity{context: m.Context, server: m.result.Server, uid: m.uid})
		}
	}
	if err := refuseSameCluster(identities); err != nil {
		return err
	}
	return finalError(r.results(), ctx.Err() != nil)
}

// Apply upgrades the waves in order. The caller must have called Plan, without an error. At the first failure, Apply
// lets the running applies finish and starts no more. Cancelling ctx interrupts those too.
func (r *Rollout) Apply(ctx context.Context) error {
	untilStop, stop := context.WithCancel(ctx)
	defer stop()
	for _, m := range slices.Concat(r.waves...) {
		m.result.State, m.untilStop, m.stop = Skipped, untilStop, stop
	}
	for i, wave := range r.waves {
		if untilStop.Err() == nil {
			r.applyWave(ctx, untilStop, i, wave)
		}
	}
	unfinished := slices.ContainsFunc(r.results(), func(r Result) bool { return r.State != Done })
	return finalError(r.results(), unfinished && ctx.Err() != nil)
}

// applyWave upgrades and soaks one wave. Each cluster is watched from the end of its own apply, so that a failure
// there also spares the rest of the wave. untilStop ends when the rollout stops.
func (r *Rollout) applyWave(ctx, untilStop context.Context, index int, wave []*member) {
	var names []string
	for _, m := range wave {
		names = append(names, m.Context)
	}
	title := fmt.Sprintf("Wave %d of %d", index+1, len(r.waves))
	r.say(title + ": " + strings.Join(names, ", "))

	var applying, running sync.WaitGroup
	defer running.Wait()
	slots, soaked := make(chan struct{}, r.options.Parallel), make(chan struct{})
	for _, m := range wave {
		if slots <- struct{}{}; untilStop.Err() != nil {
			break
		}
		applying.Add(1)
		running.Go(func() {
			healthy := m.takeTurn(ctx)
			<-slots
			applying.Done()
			if healthy {
				m.soak(ctx, soaked)
			}
			m.announce()
		})
	}
	applying.Wait()
	last := slices.MaxFunc(wave, func(a, b *member) int { return a.healthySince.Compare(b.healthySince) })
	if r.waitUntil(untilStop, title, last.healthySince.Add(r.options.Soak)) {
		close(soaked)
	}
}

// waitUntil waits for the end of a wave's soak, and reports whether the rollout is still going.
func (r *Rollout) waitUntil(untilStop context.Context, title string, end time.Time) bool {
	if left := time.Until(end); left > 0 && untilStop.Err() == nil {
		until := end.Local().Format(time.TimeOnly)
		r.say(fmt.Sprintf("%s: soaking for %s, until %s", title, left.Round(time.Second), until))
		sleep(untilStop, left)
	}
	return untilStop.Err() == nil
}

// sleep returns after the duration, or when ctx ends.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func (r *Rollout) say(step string) {
	r.options.Progress(Event{Event: plan.Event{Step: step}, Last: true})
}

// Report returns the state of the rollout. It must not be called while Plan or Apply runs.
func (r *Rollout) Report() Report {
	var plans []*plan.Plan
	for _, m := range slices.Concat(r.waves...) {
		plans = append(plans, m.plans...)
	}
	return Report{
		Soak: r.options.Soak.String(), Parallel: r.options.Parallel, Clusters: r.results(), Plans: groupEqual(plans),
	}
}

func (r *Rollout) results() []Result {
	var results []Result
	for _, m := range slices.Concat(r.waves...) {
		results = append(results, m.result)
	}
	return results
}
