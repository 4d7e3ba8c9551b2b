// Package upgrade runs the whole flow: from a release, the history and the cluster to a plan, and from the
// plan to a new revision. An install, a rollback and an uninstall are different Requests.
package upgrade

import (
	"errors"
	"fmt"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/migration"
)

// DefaultTimeout is how long an apply waits unless told otherwise.
const DefaultTimeout = 5 * time.Minute

// ErrNotInstalled is wrapped by the error for an installation that has no revision.
var ErrNotInstalled = errors.New("no such installation")

// ValidateName returns an error if name cannot be the name of an installation.
func ValidateName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name an installation: use at most 63 lower-case letters, digits and dashes", name)
	}
	return nil
}

// Upgrader plans and applies on one cluster.
type Upgrader struct {
	Cluster  *cluster.Client
	History  history.Store
	Progress plan.Progress
}

// New returns an Upgrader that keeps its state in the given namespace.
func New(client *cluster.Client, stateNamespace string) *Upgrader {
	return &Upgrader{Cluster: client, History: history.Store{Cluster: client, Namespace: stateNamespace}}
}

// Request says what an installation should become.
type Request struct {
	Installation string
	// Operation is plan.Upgrade, which also installs, or plan.Rollback, plan.Uninstall or plan.Orphan.
	Operation plan.Operation

	// Release is what to upgrade to.
	Release source.Source
	// Base is the release that another tool installed, or nil. It is ignored once there are revisions.
	Base source.Source
	// Running is what Locate found in place of revisions, or nil. It is ignored if there is a Base.
	Running *Running
	// Config is the subscription.config to render a bundle with, or nil.
	Config *olm.SubscriptionConfig
	// KeepConfig uses the config of the installation's last revision in place of Config.
	KeepConfig bool
	// WatchNamespaces are a bundle's targets. If there are none, the installation's last ones are used.
	WatchNamespaces []string
	// Rules migrate the instances to the version To. If they are nil, the release's own are used.
	Rules migration.Set
	To    string
	// BackupFolder is where instances are saved before they are harmed or migrated. If it is empty, they are kept beside the revision.
	BackupFolder string
	// Revision is what to roll back to. Zero is the release before this one.
	Revision int

	// Namespace is for objects that name none. If it is empty, the installation's last one is used,
	// and failing that DefaultNamespace, so that a forgotten flag does not move the operator.
	Namespace, DefaultNamespace string
	// Mirrors add to those that the installation remembers.
	Mirrors kube.Mirrors
	// CRDsOnly leaves everything but the release's CRDs as it is.
	CRDsOnly bool

	plan.Options
	Overrides check.Overrides
	// Expect, if set, is the digest that the plan must have.
	Expect string

	// WillApply makes a missing right a block. A plan that is only read notes it instead.
	WillApply bool
	// Timeout bounds all waiting together. Zero is DefaultTimeout.
	Timeout           time.Duration
	RollbackOnFailure bool

	// Await, if set, is given the objects as they will be, and returns what else must become ready.
	Await func(after []*kube.Object) []plan.Target
	// Notes are shown in the plan.
	Notes []string
}

// Plan is a plan, with what Apply needs to record it.
type Plan struct {
	*plan.Plan

	request Request
	// log is the history that the plan was made on.
	log history.Log
	// records are the revisions to write before the first step: what was found, if it is adopted, and the pending one.
	records []history.Record
	// backups are the instances to save before that.
	backups []backup.Selection
	// saved is what the run's backups hold so far.
	saved backup.Fingerprints
	// checkedAt is when Apply last checked the instances. It is zero if they must be checked before a CRD is changed.
	checkedAt time.Time

	// These results of the stages are kept so that Apply can check the instances again. They are zero for an orphan.
	target     target
	draft      *plan.Draft
	evaluation evaluation
	schedule   schedule.Schedule
}

// Idle reports whether applying the plan would write nothing, not even a revision.
func (p *Plan) Idle() bool { return len(p.records) == 0 && p.Operation != plan.Orphan }

// MadeOn reports whether the plan starts from the history that the caller has read.
func (p *Plan) MadeOn(log history.Log) bool { return p.log.Same(log) }

// Attribute says which policy the plan's revision is made for.
func (p *Plan) Attribute(cause history.Cause) {
	if len(p.records) > 0 {
		p.records[len(p.records)-1].Cause = cause
	}
}
