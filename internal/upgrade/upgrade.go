package upgrade

import (
	"errors"
	"fmt"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/source/overlay"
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
	// Reread, if set, reads the bundles of other installations whose revisions do not record their requirements. The
	// controller leaves it nil, because it would pull them all for each of its plans.
	Reread *oci.Puller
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

	// Helm is set if the installation is a Helm release, which takes the place of Release and Base.
	Helm *HelmRequest
	// HelmDriver says where Helm keeps its records, for a Helm release and for the adoption of one.
	HelmDriver helm.Driver

	// Release is the source of the release to install or upgrade to.
	Release source.Source
	// Base is the release that another tool installed, or nil. It is ignored once there are revisions.
	Base source.Source
	// Running is the operator that Locate found running without revisions, or nil. It is ignored if there is a Base.
	Running *Running
	// Config is the subscription.config to render a bundle with, or nil.
	Config *olm.SubscriptionConfig
	// KeepConfig uses the config of the installation's last revision in place of Config.
	KeepConfig bool
	// WatchNamespaces are the namespaces that a bundle's operator watches. If it is empty, the last revision's are
	// used.
	WatchNamespaces []string
	// Rules migrate the instances. If it is nil, the rules that the release ships are used.
	Rules migration.Set
	// RulesOrigin says where the rules come from, for the commands that findings print.
	RulesOrigin preview.RulesOrigin
	// To is the version to migrate the instances to. If it is empty, the release's version is used.
	To string
	// BackupFolder is where instances are saved before they are migrated, lose data or become invalid. If it is empty,
	// they are saved in Secrets beside the revision.
	BackupFolder string
	// Revision is the revision to roll back to. Zero means the release before the current one.
	Revision int

	// Namespace is the namespace for objects that name none. If it is empty, the last revision's is used, so that a
	// forgotten flag does not move the operator.
	Namespace string
	// DefaultNamespace is used if neither the request nor a revision names a namespace.
	DefaultNamespace string
	// Mirrors are added to the registry mirrors that the last revision recorded.
	Mirrors kube.Mirrors
	// Overlay patches and skips objects of the release. Each of its lists that is nil comes from the last revision.
	Overlay overlay.Overlay
	// CRDsOnly leaves everything but the release's CRDs as it is.
	CRDsOnly bool
	// Kubernetes is the version that Diff assumes, because it has no cluster to ask.
	Kubernetes kube.Kubernetes

	// EndState is set if the installation moves together with its dependencies or its dependent.
	EndState EndState

	plan.Options
	Overrides check.Overrides
	// Expect, if set, is the digest that the plan must have.
	Expect string

	// WillApply makes a missing permission a block. A plan that is only shown reports what went unchecked instead.
	WillApply bool
	// Timeout limits the total time spent waiting. Zero means DefaultTimeout.
	Timeout time.Duration
	// RollbackOnFailure makes Apply return to the last succeeded revision if a step fails.
	RollbackOnFailure bool

	// Await, if set, is called with the objects as they will be, and returns further objects to wait for.
	Await func(after []*kube.Object) []plan.Target
	// Notes are shown in the plan.
	Notes []string
}

// Plan is a plan together with what Apply needs to record it and to check it again.
type Plan struct {
	*plan.Plan

	request Request
	// log is the history that the plan was made on.
	log history.Log
	// records are the revisions to write before the first step.
	records []history.Record
	// backups select the instances to save before the first step.
	backups []backup.Selection
	// saved has the fingerprints of the instances that this run has saved so far.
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

// Others returns the revisions that the other installations had when the plan was made, by name.
func (p *Plan) Others() map[string]history.Log { return p.target.state.Others }

// Attribute records in the plan's revision which policy caused it.
func (p *Plan) Attribute(cause history.Cause) {
	if len(p.records) > 0 {
		p.records[len(p.records)-1].Cause = cause
	}
}
