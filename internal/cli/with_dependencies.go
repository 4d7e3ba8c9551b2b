package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/upgrade"
)

// member is the walk of one installation in a run with --with-dependencies.
type member struct {
	*walk
	target catalog.Choice
	hops   []catalog.Hop
	// isNewDependency is true for a package that the user did not name, and that has no revision.
	isNewDependency bool
	// first is the plan of the first hop, made before any member has moved.
	first *upgrade.Plan
}

// together is the JSON output with --with-dependencies. The fields of walked are those of the requested installation.
type together struct {
	walked
	// Blocked is true if any of the plans is blocked.
	Blocked      bool          `json:"blocked"`
	Dependencies []report.Move `json:"dependencies"`
	// Replanned holds the plans that were made during the run and had not been shown, such as those of later hops.
	Replanned []*plan.Plan `json:"replanned,omitempty"`
}

// runWithDependencies plans the installation and its dependencies before it writes anything, asks once, and then
// walks each of them in turn.
func (w *walk) runWithDependencies(
	ctx context.Context, u *upgrade.Upgrader, p *catalog.Package, channel *catalog.Channel,
) error {
	if err := w.validate(); err != nil {
		return err
	}
	members, err := w.members(ctx, u, p, channel)
	if err != nil {
		return err
	}
	var moves []report.Move
	for _, m := range members {
		if err := m.planAhead(ctx, u); err != nil {
			return fmt.Errorf("%s: %w", m.request.Installation, err)
		}
		moves = append(moves, m.move())
	}
	if err := joinPlans(moves, w.request.Expect); err != nil {
		return err
	}
	last := moves[len(moves)-1]
	result := &together{
		walked:       walked{Plan: last.Plan, Path: last.Path, Plans: []*plan.Plan{last.Plan}},
		Blocked:      slices.ContainsFunc(moves, func(m report.Move) bool { return m.Plan.Blocked }),
		Dependencies: moves[:len(moves)-1],
	}
	if w.format != report.FormatJSON {
		if err := w.printer(w.format).Together(moves); err != nil {
			return notShown(err)
		}
	}
	if err = w.decideTogether(ctx, members, moves, result.Blocked); err == nil && !w.dryRun {
		err = w.applyTogether(ctx, u, members, result)
	}
	if w.format == report.FormatJSON {
		return errors.Join(err, w.printer(w.format).JSON(result))
	}
	return err
}

// members returns a walk for each dependency that must move, followed by one for the requested installation.
func (w *walk) members(
	ctx context.Context, u *upgrade.Upgrader, p *catalog.Package, channel *catalog.Channel,
) ([]*member, error) {
	entry, err := channel.Entry(w.version)
	if err != nil {
		return nil, err
	}
	state, err := u.History.State(ctx, w.request.Installation)
	if err != nil {
		return nil, err
	}
	latest := state.Latest()
	root := catalog.Choice{Package: p, Channel: channel, Entry: entry}
	dependencies, end, err := u.Dependencies(ctx, w.request.Installation, root)
	if err != nil {
		return nil, err
	}
	asked := w.request
	asked.EndState, asked.Expect = end, ""
	var members []*member
	for _, d := range dependencies {
		namespace := "" // An installed dependency stays where it is.
		if d.IsNew {
			namespace = cmp.Or(*w.kube.Namespace, latest.Namespace, w.namespace())
		}
		m := w.member(d.Request(asked, latest), namespace, d.Choice)
		m.isNewDependency, members = d.IsNew, append(members, m)
	}
	return append(members, w.member(asked, *w.kube.Namespace, root)), nil
}

// member returns a copy of the walk for another request. namespace takes the place of -n.
func (w *walk) member(request upgrade.Request, namespace string, target catalog.Choice) *member {
	own, one := *w, *w.flow
	one.request, one.inNamespace = request, &namespace
	own.releaseFlow, own.version = w.on(&one), target.Name
	return &member{walk: &own, target: target}
}

// planAhead finds the member's path, and plans its first hop.
func (m *member) planAhead(ctx context.Context, u *upgrade.Upgrader) (err error) {
	if err := m.usePolicyConfig(ctx, u); err != nil {
		return err
	}
	if m.hops, err = m.findHops(ctx, u, m.target.Package, m.target.Channel); err != nil {
		return err
	}
	ahead := m.member(m.request, *m.inNamespace, m.target)
	ahead.dryRun = true // The walk then stops after one hop.
	ahead.delegate = func(ctx context.Context, request upgrade.Request) (err error) {
		request.EndState.Ahead = true
		m.first, err = u.Plan(ctx, request)
		return err
	}
	if err := ahead.follow(ctx, u, m.target.Package, m.target.Channel, m.hops); err != nil || !m.isNewDependency {
		return err
	}
	return upgrade.RefuseSecondCopy(m.request, m.first.Plan)
}

// move returns what to show of the member. Its plan is a copy.
func (m *member) move() report.Move {
	move := report.Move{Path: []string{}, Plan: new(*m.first.Plan)}
	move.Plan.Context = m.contextName()
	for _, hop := range m.hops {
		move.Path = append(move.Path, hop.Name)
	}
	return move
}

// joinPlans gives every plan the digest of all of them, which is the one that --expect takes. It fails if the plans
// cannot all be applied.
func joinPlans(moves []report.Move, expect string) error {
	var plans []*plan.Plan
	for _, m := range moves {
		if len(m.Path) > 1 && expect != "" {
			return fmt.Errorf("--expect covers one hop of each installation, and %s has %d to go",
				m.Plan.Installation, len(m.Path))
		}
		plans = append(plans, m.Plan)
	}
	plan.ShareDigest(plans)
	plans[len(plans)-1].Expect(expect)
	return upgrade.Overlap(plans)
}

// decideTogether returns the error that gives the plans their exit status, and otherwise asks for confirmation.
func (w *walk) decideTogether(ctx context.Context, members []*member, moves []report.Move, blocked bool) error {
	writes := slices.ContainsFunc(members, func(m *member) bool { return !m.first.Idle() })
	switch {
	case blocked:
		return upgrade.ErrBlocked
	case w.exitCode && slices.ContainsFunc(moves, func(m report.Move) bool { return hasChanges(m.Plan) }):
		return errChanges
	case w.dryRun || w.yes || !writes:
		return nil
	}
	if w.showsAgain(w.format) {
		if err := (report.Printer{Out: w.ErrOut, Full: w.full}).Together(moves); err != nil {
			return err
		}
	}
	return w.confirm(ctx, "Apply these plans to "+strings.TrimSpace(w.contextName()+" "+moves[0].Plan.Server)+"?")
}

// applyTogether walks the members in order. Each is planned again at its turn, because the ones before it have changed
// the cluster. A plan that differs from what was confirmed is shown and confirmed like any other.
func (w *walk) applyTogether(ctx context.Context, u *upgrade.Upgrader, members []*member, result *together) error {
	var done []string
	for _, m := range members {
		if w.format == report.FormatJSON || w.format == report.FormatHTML {
			m.collect = func(shown *plan.Plan) {
				result.Replanned, result.Blocked = append(result.Replanned, shown), shown.Blocked
			}
		}
		m.confirmed = func(p *upgrade.Plan) bool {
			same := p.Matches(m.first)
			if !same && w.request.Expect != "" {
				p.Expect(w.request.Expect)
			}
			return same && !p.Blocked
		}
		if w.request.Expect != "" && m.first.Operation != plan.Install {
			m.request.Expect = m.first.Digest // An accepted finding then covers no more instances than were shown.
		}
		err := m.follow(ctx, u, m.target.Package, m.target.Channel, m.hops)
		if err != nil && len(done) > 0 {
			// The error does not wrap ErrBlocked, whose exit status promises that nothing was written.
			cause := strings.TrimSuffix(err.Error(), "; nothing was written")
			return fmt.Errorf("%s: %s; this came after %s, so run the same command again to finish",
				m.request.Installation, cause, strings.Join(done, ", "))
		} else if err != nil {
			return err
		}
		done = append(done, m.target.Name)
	}
	return nil
}
