// Package catalogdriver carries out the policies that name a catalog. It needs no OLM: each hop is planned and
// applied by package upgrade, as an installation named after the package.
//
// What it has tried is in the installation's revisions, so a restart forgets nothing.
package catalogdriver

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/catalog"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/upgrade"
)

// Options configure the driver.
type Options struct {
	// Upgrader must keep its state in the controller's namespace.
	Upgrader *upgrade.Upgrader
	// Poll is how often to look at an operator, and at a catalog that is quick to read.
	Poll time.Duration
	// Timeout is how long a release has to become healthy. Zero is upgrade.DefaultTimeout.
	Timeout time.Duration
}

// Driver is the driver.Driver for catalogs.
type Driver struct {
	Options
	memories memories
}

// New returns a driver.
func New(options Options) *Driver { return &Driver{Options: options} }

// Resolve implements driver.Driver. It refuses what only OLM can honour, where passing over it would grant more than was meant.
func (d *Driver) Resolve(_ context.Context, p *policy.Policy) error {
	switch group := p.Spec.OperatorGroup; {
	case p.Namespace() == "":
		return policy.Invalid("spec.subscription.namespace: is required with spec.catalog")
	case group != nil && group.Namespace != "" && group.Namespace != p.Namespace():
		return policy.Invalid("spec.operatorGroup.namespace: must be the subscription's, %s", p.Namespace())
	case group != nil && group.ServiceAccountName != "":
		return policy.Invalid("spec.operatorGroup.serviceAccountName: with spec.catalog the controller installs with its own rights; remove the field")
	}
	return nil
}

// state is what one pass knows.
type state struct {
	*Driver
	policy *policy.Policy
	memory *memory
	record upgrade.Record
	past   past
	// standing is empty if there is no revision.
	standing history.Standing
	// channel is nil if the catalog cannot be used. trouble says why, or why a bundle cannot be loaded.
	channel *catalog.Channel
	trouble error
	watched []string
}

// Observe implements driver.Driver.
func (d *Driver) Observe(ctx context.Context, p *policy.Policy) (driver.Observation, error) {
	record, err := d.Upgrader.Recorded(ctx, p.Package())
	if apierrors.IsForbidden(err) {
		return driver.Observation{}, fmt.Errorf("a policy with a catalog needs the rights of `opgrade manifests --catalogs`: %w", err)
	} else if err != nil {
		return driver.Observation{}, err
	}
	s := &state{Driver: d, policy: p, memory: d.memories.of(p), record: record, past: newPast(record.Log)}
	if p.Rules.MustNotHave {
		return s.observeRemoval(), nil
	}
	if err := s.gather(ctx); err != nil {
		return driver.Observation{}, err
	}
	seen := driver.Observation{Installed: s.installed(), Failed: s.failed(), Recheck: d.Poll}
	subscription, err := s.propose(ctx, &seen)
	seen.Conditions = []driver.Condition{subscription, s.judgeCSV(), s.judgeDeployments(), s.judgeCatalog(), s.judgeDeprecations()}
	return seen, err
}

func (s *state) gather(ctx context.Context) (err error) {
	if why := s.foreign(); why != "" {
		return policy.Invalid("spec.subscription: %s", why)
	}
	if len(s.record.Log) > 0 {
		if s.standing, err = s.Upgrader.Status(ctx, s.policy.Package()); err != nil {
			return err
		}
	}
	s.channel, s.trouble = s.memory.channel(ctx, s.policy, s.Poll)
	s.watched, err = s.targets(ctx)
	return err
}

// foreign says why the installation that has the package's name is not the policy's operator, or nothing if it is.
func (s *state) foreign() string {
	name := s.policy.Package()
	switch log := s.record.Log; {
	case len(log) == 0 || log.Last().Operation == plan.Uninstall:
	case log.Last().Package != name:
		return fmt.Sprintf("the installation %s is not from a bundle of that package; apply one to it with `opgrade apply %[1]s --catalog`, and the policy takes over", name)
	case s.record.Namespace != s.policy.Namespace():
		return fmt.Sprintf("the package %s is installed in namespace %s, and a cluster has it only once; name that namespace", name, s.record.Namespace)
	}
	return ""
}

// targets returns the namespaces to watch. Without an operatorGroup they stay as they are, and "" stands for all.
func (s *state) targets(ctx context.Context) ([]string, error) {
	switch group := s.policy.Spec.OperatorGroup; {
	case group == nil:
		return nil, nil
	case len(group.TargetNamespaces) > 0:
		return group.TargetNamespaces, nil
	case group.Selector == nil || len(group.Selector.MatchLabels)+len(group.Selector.MatchExpressions) == 0:
		return []string{""}, nil
	}
	selector := metav1.FormatLabelSelector(s.policy.Spec.OperatorGroup.Selector)
	list, err := s.Upgrader.Cluster.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	if names == nil {
		return nil, policy.Invalid("spec.operatorGroup.selector: no namespace has the labels %s", selector)
	}
	return names, nil
}

// request has what all of the policy's requests share.
func (s *state) request(operation plan.Operation) upgrade.Request {
	return upgrade.Request{
		Installation: s.policy.Package(), Operation: operation, Namespace: s.policy.Namespace(),
		WillApply: s.policy.Rules.Enforce, Timeout: s.Timeout,
	}
}

// plan refuses a plan that was made on other revisions than the pass has read. It could undo a rollback that came between.
func (s *state) plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	planned, err := s.Upgrader.Plan(ctx, request)
	if err == nil && !planned.MadeOn(s.record.Log) {
		return nil, driver.ErrStale
	}
	return planned, err
}

// installed names the base's CSV, also when the catalog has dropped it or cannot be read.
func (s *state) installed() string {
	if s.past.base == nil {
		return ""
	}
	if csv := s.past.origin().CSV; csv != "" {
		return csv
	}
	return s.nameOf(s.past.base.Version)
}

func (s *state) nameOf(version string) string {
	if listed := s.memory.listed; listed != nil && listed.Locate(version).Name != "" {
		return listed.Locate(version).Name
	}
	if last := s.policy.Status.Installed; strings.HasSuffix(last, ".v"+version) {
		return last
	}
	return s.policy.Package() + ".v" + version
}
