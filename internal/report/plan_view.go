package report

import (
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// PlanView is what a person is shown of a plan: worded and shortened, but without markup. A Renderer escapes it.
type PlanView struct {
	// Title names the operation, the installation and the versions.
	Title string
	// Cluster names the context and the API server. It is empty if the plan was made without a cluster.
	Cluster string
	// Summary counts the changes, edits and findings.
	Summary string
	// Blocked is true if any finding blocks.
	Blocked bool
	// Verdict says in one short sentence whether the plan can go ahead.
	Verdict  string
	Findings []FindingView
	Edits    []EditView
	Changes  []ChangeView
	Notes    []string
	// Omitted says what a folded view leaves out, and how to see it. It is empty if nothing is left out.
	Omitted string
	// Advice says what to do about a blocked plan, and introduces UnblockFlags. It is empty if nothing blocks.
	Advice string
	// UnblockFlags lists the flags that would unblock the plan, already quoted for a shell.
	UnblockFlags []string
	// Digest is the value for --expect. It is empty if the plan writes nothing.
	Digest string
}

// FindingView is what a person is shown of a finding.
type FindingView struct {
	Severity check.Severity
	// Check names the check, and says so if the finding was accepted.
	Check   string
	Message string
	// Subject names the objects and the field, unless Message already does.
	Subject string
	Details []string
	Fix     string
	// NextHasSameFix is true if the next finding has the same Fix, so that a renderer can print the fix once.
	NextHasSameFix bool
}

// EditView is what a person is shown of a field that someone changed in the cluster.
type EditView struct {
	Outcome merge.Outcome
	// ID is the value for --keep or --take.
	ID string
	// Values describes the live value, who set it, and the release's values.
	Values string
}

// ChangeView is what a person is shown of the change to one object.
type ChangeView struct {
	// Action is the change's action, or Rename.
	Action plan.Action
	// Sign is the one-character symbol for Action.
	Sign string
	// Object names the object, or counts the objects if the entry stands for several.
	Object string
	// Reason explains the action, or says which objects a count stands for. It may be empty.
	Reason string
	Lines  []DiffLine
	// Source is the change that is shown, with its values whole. For a renamed workload it is the create. It is nil in
	// an entry of a folded view that stands for several objects.
	Source *plan.Change
}

// Plan prints a plan.
func (p Printer) Plan(shown *plan.Plan) error {
	if p.Format == FormatHTML {
		return p.page(page{}, shown)
	}
	if p.Format == FormatJSON {
		return p.JSON(shown)
	}
	out := p.renderer()
	out.Plan(p.planView(shown))
	return p.print(out)
}

// planView returns the view of a plan, which is folded unless the Printer shows everything.
func (p Printer) planView(shown *plan.Plan) PlanView {
	if p.Full {
		return newPlanView(shown, p.AcceptOnly)
	}
	return p.foldedPlanView(shown)
}

// newPlanView returns the view that shows everything, with one entry for each finding and each object.
func newPlanView(p *plan.Plan, acceptOnly bool) PlanView {
	return (&viewBuilder{limits: everything()}).plan(p, acceptOnly)
}

func (b *viewBuilder) plan(p *plan.Plan, acceptOnly bool) PlanView {
	view := PlanView{
		Title:    title(p),
		Cluster:  clusterName(p),
		Summary:  summary(p),
		Blocked:  p.Blocked,
		Verdict:  verdict(p),
		Findings: b.findings(p.Findings),
		Edits:    b.edits(p.Edits),
		Changes:  b.changes(p),
		Notes:    notes(p),
	}
	view.Omitted = b.omission()
	if p.Blocked {
		flags, needsFix := unblockFlags(p, acceptOnly)
		view.Advice, view.UnblockFlags = advice(flags, needsFix), flags
	}
	if p.Writes() {
		view.Digest = p.Digest
	}
	return view
}

// verdictAddsNothing reports whether the summary already is the verdict, as it is for a check that finds nothing.
func (v PlanView) verdictAddsNothing() bool { return v.Verdict == v.Summary+"." }
