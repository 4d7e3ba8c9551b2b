package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/upgrade"
)

// maxSilence is for how long planning may show no progress. The client has no timeout of its own, so a proxy that
// accepts requests and never answers them would otherwise hold up the rollout for ever. The limit is generous,
// because the pull of a large catalog shows no progress either.
const maxSilence = 10 * time.Minute

// errSilent is the error of a cluster that has been silent for maxSilence.
var errSilent = errors.New("its planning has made no progress for ten minutes")

// member is a cluster together with its part of the rollout. Only one goroutine works on it at a time.
type member struct {
	Cluster
	options Options
	u       *upgrade.Upgrader
	// uid identifies the cluster. It is empty if it could not be read.
	uid    string
	result Result

	// shown is the plan that was made before the first write, or nil if there is none.
	shown *proposal
	// plans has that plan, followed by those of the cluster's turn that differ from it.
	plans []*plan.Plan
	// seen has the first plan with each fingerprint. All members share it.
	seen *sync.Map

	// untilStop is the context that ends when the rollout stops. Calling stop cancels it for all members.
	untilStop context.Context
	stop      func()
	// monitor is nil until the cluster's turn has a plan to apply.
	monitor *monitor
	// healthySince is the time from which the cluster's soak counts.
	healthySince time.Time
}

// planAhead makes the plan that is shown before anything is written.
func (m *member) planAhead(ctx context.Context) {
	defer m.options.Progress(Event{Context: m.Context, Last: true})
	var err error
	if m.u, err = m.Connect(); err != nil {
		m.result.State, m.result.Error = Unreachable, err.Error()
		return
	}
	m.u.Progress = func(e plan.Event) { m.options.Progress(Event{Context: m.Context, Event: e}) }
	m.result.Server = m.u.Cluster.Server
	handle := func(ctx context.Context, request upgrade.Request) error {
		p, err := m.plan(ctx, request)
		if err != nil {
			return err
		}
		m.shown = &proposal{Plan: m.keep(p.Plan), idle: p.Idle()}
		m.result.From, m.result.To, m.result.UpToDate = p.From, p.To, p.Idle()
		if system, _ := m.u.Cluster.Get(ctx, kube.NamespaceAddress("kube-system")); system != nil {
			m.uid = string(system.GetUID())
		}
		return objection(nil, *m.shown)
	}
	err = m.whileAnswering(ctx, func(ctx context.Context) error { return m.Requests(ctx, m.u, true, handle) })
	switch {
	case ctx.Err() != nil:
	case err != nil:
		m.refuse(err)
	default:
		m.result.State = Planned
	}
}

// whileAnswering runs read, and interrupts it if it reports no progress for maxSilence. The context is left open
// afterwards, because a source that all clusters share may have kept it.
func (m *member) whileAnswering(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	timer, progress := time.AfterFunc(maxSilence, func() { cancel(errSilent) }), m.u.Progress
	m.u.Progress = func(e plan.Event) {
		timer.Reset(maxSilence)
		progress(e)
	}
	err := read(ctx)
	timer.Stop()
	m.u.Progress = progress
	if errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

// keep adds a plan to the report. A plan holds the objects that it changes, and CRDs can be large, so equal plans
// share their content.
func (m *member) keep(p *plan.Plan) *plan.Plan {
	stored, _ := m.seen.LoadOrStore(fingerprint(p), p)
	first, _ := stored.(*plan.Plan) // The map holds nothing else.
	m.plans = append(m.plans, forCluster(first, p.Context, p.Server))
	return m.plans[len(m.plans)-1]
}

// plan plans one request. Its Expect may list several digests, separated by commas. A plan that writes nothing needs
// none of them, so that the same command can go on after some clusters have been upgraded.
func (m *member) plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	expected := request.Expect
	request.Expect = ""
	p, err := m.u.Plan(ctx, request)
	switch {
	case err != nil || p.Idle():
	case !slices.Contains(strings.Split(expected, ","), p.Digest):
		p.Expect(expected)
	case p.Blocked:
		// That a plan was reviewed lifts some blocks, and only now is it known that this one was.
		request.Expect = p.Digest
		p, err = m.u.Plan(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	p.Context = m.Context
	return p, checkAccess(ctx, m.u.Cluster, request.Overrides, p)
}

// refuse records that the cluster has no plan that can be applied.
func (m *member) refuse(cause error) {
	m.result.State, m.result.Error = Blocked, cause.Error()
	if cluster.Transient(cause) || errors.Is(cause, errSilent) {
		m.result.State = Unreachable
	}
}

// announce reports how the cluster's turn has ended.
func (m *member) announce() {
	if m.monitor != nil {
		m.result.Notes = m.monitor.notes()
	}
	step := strings.TrimSuffix(string(m.result.State)+": "+m.result.Error, ": ")
	m.options.Progress(Event{Context: m.Context, Event: plan.Event{Step: step}, Last: true})
}
