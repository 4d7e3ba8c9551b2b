package olmdriver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// state holds everything that the verdicts for one policy depend on. Its objects belong to the cache and must not be
// modified.
type state struct {
	installplan.Namespace
	policy *policy.Policy
	now    time.Time
	reader client.Reader

	namespaceExists bool
	groups          []operatorsv1.OperatorGroup
	subscription    *olm.Subscription
	definitions     []metav1.PartialObjectMetadata
	deployments     []driver.Deployment
	catalog         *olm.CatalogSource
	manifest        *packageManifest
	// copy is OLM's copy of the package's CSV, if the operator already serves this namespace from another one.
	copy *olm.ClusterServiceVersion
}

// operatorLabel returns the label that OLM puts on all of an operator's objects. The label remains after the
// Subscription is deleted.
func operatorLabel(p *policy.Policy) string { return olm.GroupName + "/" + p.Label() }

// readState reads the state for a policy, and subscribes the policy to changes of the objects that it reads.
func (d *Driver) readState(ctx context.Context, p *policy.Policy) (*state, error) {
	source := p.Spec.Subscription
	d.host.Track(p.Key, kindCRD.topic("", operatorLabel(p)), kindCatalog.topic(source.SourceNamespace, source.Source))
	reader, err := d.caches.reader(ctx)
	if err != nil {
		return nil, err
	}
	s := &state{policy: p, now: time.Now(), reader: reader}
	if s.Namespace, err = readNamespace(ctx, reader, p.Namespace()); err != nil {
		return nil, err
	}
	s.subscription = s.Subscription(p.Package())

	var groups operatorsv1.OperatorGroupList
	definitions := metav1.PartialObjectMetadataList{TypeMeta: driver.Metadata(kindCRD.groupVersion()).TypeMeta}
	namespace, namespaceErr := find(ctx, reader, "", p.Namespace(), driver.Metadata(kindNamespace.groupVersion()))
	if err := errors.Join(
		namespaceErr,
		reader.List(ctx, &groups, client.InNamespace(p.Namespace())),
		d.caches.definitions.List(ctx, &definitions, client.HasLabels{operatorLabel(p)}),
	); err != nil {
		return nil, err
	}
	s.namespaceExists, s.groups, s.definitions = namespace != nil, groups.Items, definitions.Items
	if p.Rules.MustNotHave {
		return s, nil
	}
	return s, d.readInstallation(ctx, s)
}

func (d *Driver) readInstallation(ctx context.Context, s *state) (err error) {
	source := s.policy.Spec.Subscription
	if s.catalog, err = find(ctx, s.reader, source.SourceNamespace, source.Source, &olm.CatalogSource{}); err != nil {
		return err
	}
	if s.manifest, err = d.packageManifest(ctx, s.policy); err != nil {
		return err
	}
	if s.manifest != nil && !s.manifest.from(source) {
		s.manifest = nil
	}
	csv := s.csv()
	if csv == nil {
		s.copy, err = d.findCopy(ctx, s)
		return err
	}
	for _, spec := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		d.host.Track(s.policy.Key, kindDeployment.topic(s.Name, spec.Name))
		deployment, err := find(ctx, s.reader, s.Name, spec.Name, &appsv1.Deployment{})
		if err != nil {
			return err
		}
		if deployment != nil {
			s.deployments = append(s.deployments, driver.Deployment{
				ObjectMeta: deployment.ObjectMeta, Available: deployment.Status.UnavailableReplicas == 0,
			})
		}
	}
	return nil
}

func readNamespace(ctx context.Context, reader client.Reader, name string) (installplan.Namespace, error) {
	var (
		subscriptions olm.SubscriptionList
		plans         olm.InstallPlanList
		csvs          olm.ClusterServiceVersionList
	)
	in := client.InNamespace(name)
	err := errors.Join(reader.List(ctx, &subscriptions, in), reader.List(ctx, &plans, in), reader.List(ctx, &csvs, in))
	slices.SortFunc(csvs.Items, func(a, b olm.ClusterServiceVersion) int { return strings.Compare(a.Name, b.Name) })
	return installplan.Namespace{Name: name, Subscriptions: subscriptions.Items, Plans: plans.Items, CSVs: csvs.Items}, err
}

// find returns the object, or nil if there is none.
func find[T client.Object](
	ctx context.Context, reader client.Reader, namespace, name string, into T,
) (none T, _ error) {
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into); err != nil {
		return none, client.IgnoreNotFound(err)
	}
	return into, nil
}

// owns reports whether a CSV belongs to the policy's package. OLM's label is the last resort, because it may be
// truncated and then match another package.
func (s *state) owns(csv *olm.ClusterServiceVersion) bool {
	if s.subscription != nil && s.subscription.Status.InstalledCSV == csv.Name {
		return true
	}
	if pkg := installplan.PackageOf(csv); pkg != "" {
		return pkg == s.policy.Package()
	}
	_, labelled := csv.Labels[operatorLabel(s.policy)]
	return labelled
}

// csvs returns the package's CSVs. There are two during an upgrade.
func (s *state) csvs() []*olm.ClusterServiceVersion {
	var own []*olm.ClusterServiceVersion
	for i := range s.CSVs {
		if s.owns(&s.CSVs[i]) {
			own = append(own, &s.CSVs[i])
		}
	}
	return own
}

// csv returns the CSV to report on: the Subscription's installed CSV, else the package's newest, else a copy, else
// nil.
func (s *state) csv() *olm.ClusterServiceVersion {
	var installed, newest *olm.ClusterServiceVersion
	for _, csv := range s.csvs() {
		if s.subscription != nil && s.subscription.Status.InstalledCSV == csv.Name {
			installed = csv
		}
		if newest == nil || csv.Spec.Version.GT(newest.Spec.Version.Version) {
			newest = csv
		}
	}
	return cmp.Or(installed, newest, s.copy)
}

// running returns the name of the last CSV that succeeded and still exists. The Subscription's installedCSV is not
// enough, because OLM sets it as soon as the CSV is created.
func (s *state) running() string {
	csv := s.csv()
	switch {
	case csv == nil:
		return ""
	case csv.Status.Phase == olm.CSVPhaseSucceeded || csv.Status.Phase == olm.CSVPhaseReplacing:
		return csv.Name
	}
	for _, name := range []string{s.policy.Status.Installed, csv.Spec.Replaces} {
		if earlier := s.CSV(name); earlier != nil && s.owns(earlier) {
			return name
		}
	}
	return ""
}
