package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// Name is the name of a check, as users give it to --accept and --deny.
type Name string

// These checks have no Check function of their own. Every other name is declared beside its function.
const (
	Conflict        Name = "conflict"
	ForeignOwner    Name = "foreign-owner"
	Rejected        Name = "rejected"
	DataLoss        Name = "data-loss"
	InvalidInstance Name = "invalid-instance"
	StoredVersion   Name = "stored-version"
	StaleManifest   Name = "stale-manifest"
	SchemaChange    Name = "schema-change"
	Recreate        Name = "recreate"
	WrongSource     Name = "wrong-source"
	Ignored         Name = "ignored"
	StateMismatch   Name = "state-mismatch"
	Migration       Name = "migration"
	LeftBehind      Name = "left-behind"
	Unchecked       Name = "unchecked"
)

// Severity says what a finding does to an upgrade.
type Severity string

// The severities, the most severe first.
const (
	Block Severity = "block"
	Warn  Severity = "warn"
	Info  Severity = "info"
)

// Finding is one problem or risk, together with the objects that it affects.
type Finding struct {
	// ID is the same in every run, so that --accept can name it. See NewID.
	ID       string   `json:"id"`
	Check    Name     `json:"check"`
	Severity Severity `json:"severity"`
	// Path is the field that the finding is about, if there is one.
	Path string `json:"path,omitempty"`
	// Count is the number of affected objects.
	Count int `json:"count"`
	// Objects lists the affected objects, or the first MaxObjects of them.
	Objects []kube.ID `json:"objects"`
	// Locations says where the objects are written, for those that were read from files.
	Locations []kube.Location `json:"locations,omitempty"`
	Message   string          `json:"message"`
	// Details are further lines under the message, such as one per permission.
	Details []string `json:"details,omitempty"`
	// Fix tells the user what to do about the finding.
	Fix string `json:"fix"`
	// NoInstances marks a schema change to a kind that has no instances on the cluster.
	NoInstances bool `json:"noInstances,omitempty"`
	// Accepted marks a block that the user turned into a warning.
	Accepted bool `json:"accepted,omitempty"`
	// Final marks a block that --accept cannot lift.
	Final bool `json:"final,omitempty"`
}

// NewID makes a finding's ID from its check and what it is about, such as a CRD and a field.
func NewID(check Name, about ...string) string {
	return strings.Join(append([]string{string(check)}, about...), ":")
}

// Overrides are the user's changes to severities.
type Overrides struct {
	// Accept holds checks or finding IDs whose blocks become warnings.
	Accept []string
	// Deny holds checks whose warnings become blocks, and which block if they could not run.
	Deny []string
}

// Validate refuses a misspelt check name, which would otherwise have no effect and go unnoticed.
func (o Overrides) Validate() error {
	for _, value := range slices.Concat(o.Accept, o.Deny) {
		if !slices.Contains(Names(), CheckOf(value)) {
			return fmt.Errorf("%q is neither a check nor a finding's ID; the checks are %v", value, Names())
		}
	}
	return nil
}

// Apply returns the findings with the overrides applied, the most severe first. Accept wins over Deny, so that a user
// can let one finding of a denied check through.
func (o Overrides) Apply(findings []Finding) []Finding {
	result := slices.Clone(findings)
	for i := range result {
		f := &result[i]
		denied := slices.Contains(o.Deny, f.ID) || f.namedIn(o.Deny) && !f.aboutOptionalCheck()
		if f.Severity == Warn && denied {
			f.Severity = Block
		}
		o.blockIfSkipped(f)
		if f.Severity == Block && !f.Final && f.namedIn(o.Accept) {
			f.Severity, f.Accepted = Warn, true
		}
	}
	order, names := []Severity{Block, Warn, Info}, Names()
	slices.SortStableFunc(result, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)),
			cmp.Compare(slices.Index(names, a.Check), slices.Index(names, b.Check)),
		)
	})
	return result
}

func (f Finding) namedIn(names []string) bool {
	return slices.Contains(names, string(f.Check)) || slices.Contains(names, f.ID)
}

// Blocked reports whether any finding blocks.
func Blocked(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Block })
}
