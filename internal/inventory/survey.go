package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
)

// Options say what a Surveyor looks for beyond the operators and their present risks.
type Options struct {
	// Outdated asks for the newest version of each operator. Only then are repositories and registries contacted.
	Outdated bool
	// KubeMinor is the N of the Kubernetes 1.N to check the operators against, or zero.
	KubeMinor int
}

// These limits keep the memory from growing with the number of clusters.
const (
	maxDecoding = 3
	// A manifest and its live objects take about twenty times the size of its text.
	maxComparing = 1 << 20
	// A chart's CRDs and the live ones take up to a hundred times the size of the packed record.
	maxComparingCRDs = 512 << 10
)

// Surveyor takes the inventory of any number of clusters, and is safe for concurrent use. The clusters share what it
// downloads, and a limit on its memory.
type Surveyor struct {
	Options
	publishers *publishers
	// decoding limits how many Helm records and pages of CRDs are decoded at once. It is never held during a request.
	decoding *semaphore.Weighted
	// comparing limits the manifests that are compared with live objects at once, by their size without CRDs.
	comparing *semaphore.Weighted
	// comparingCRDs does the same for CRDs, by the packed size of their Helm records.
	comparingCRDs *semaphore.Weighted
	compared      comparisons
}

// NewSurveyor returns a Surveyor whose downloads end with ctx. They do not end with the survey that began them,
// because the surveys of other clusters may be waiting for them.
func NewSurveyor(ctx context.Context, options Options) *Surveyor {
	return &Surveyor{
		Options: options, publishers: newPublishers(ctx), decoding: semaphore.NewWeighted(maxDecoding),
		comparing: semaphore.NewWeighted(maxComparing), comparingCRDs: semaphore.NewWeighted(maxComparingCRDs),
	}
}

// survey holds the state of one cluster's inventory.
type survey struct {
	*Surveyor
	clues
	client    *cluster.Client
	revisions history.Store
	apis      kube.APIs
	// crds holds the outline of each CRD. It is nil unless all could be listed.
	crds   map[kube.ID]*kube.Object
	listed helmObjects
	// stalled takes the cluster out of the limits that it shares with the others.
	stalled func()
	// manifestMemory and crdMemory are the cluster's access to the Surveyor's comparing and comparingCRDs.
	manifestMemory, crdMemory allowance
	// partial is true if some workloads or roles could not be read, so that an operator may have been missed.
	partial  bool
	warnings []string

	histories        func() map[types.NamespacedName]helm.History
	lists            memo.Map[schema.GroupKind, map[kube.ID]*kube.Object]
	releases         memo.Map[helmRelease, helmFacts]
	packageManifests memo.Map[kube.ID, map[string]map[string]any]
	catalogs         extensionCatalogs
}

// subject is one operator while it is being examined.
type subject struct {
	*family
	*Details
	// workloads are those whose health is the operator's. They include the family's running workloads.
	workloads []*kube.Object
	// workloadName is Operator.Workload.
	workloadName string
	// installation is nil unless the operator has revisions.
	installation *Installation
	// findUpdate is nil unless the installer says where the operator's versions are published.
	findUpdate func(context.Context) (Update, error)
	// sawManifests is true once the operator's stored manifests have been searched for removed APIs.
	sawManifests bool
	// countErrs are the errors from counting the instances.
	countErrs []error
}

// Survey completes an overview that has a cluster's installations. It adds their details, and the other operators. If
// something cannot be read, the overview says so and still has everything else. Survey only reads.
func (v *Surveyor) Survey(ctx context.Context, revisions history.Store, apis kube.APIs, overview *Overview) {
	answering, stalled := context.WithCancel(ctx)
	defer stalled()
	s := &survey{Surveyor: v, client: revisions.Cluster, revisions: revisions, apis: apis, stalled: stalled}
	s.manifestMemory = newAllowance(answering, s.comparing, maxComparing)
	s.crdMemory = newAllowance(answering, s.comparingCRDs, maxComparingCRDs)
	subjects := s.subjects(s.readCluster(ctx), overview)
	s.histories = sync.OnceValue(func() map[types.NamespacedName]helm.History { return s.listHistories(ctx, subjects) })
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for _, o := range subjects {
		group.Go(func() error {
			s.examine(ctx, o)
			return nil
		})
	}
	_ = group.Wait() // Each error is kept with its operator.
	if s.KubeMinor != 0 {
		overview.KubeVersion, overview.Risks = s.kubeVersion(), s.findOldWriters(ctx, subjects)
	}
	overview.Operators = []Operator{}
	for _, o := range subjects {
		s.warn(o.countErrs...)
		if o.installation != nil {
			o.installation.RunningVersion = o.version
			continue
		}
		if len(o.Namespaces) > 0 {
			o.namespace = cmp.Or(o.namespace, o.Namespaces[0])
		}
		overview.Operators = append(overview.Operators, Operator{
			Name: o.name, Workload: o.workloadName, Namespace: o.namespace, Installer: o.installer, Version: o.version,
			Details: *o.Details,
		})
	}
	overview.Warnings = append(overview.Warnings, s.warnings...)
}

// subjects returns the installations, and then the operators that the other CRDs lead to.
func (s *survey) subjects(crds []*kube.Object, overview *Overview) []*subject {
	var subjects []*subject
	recorded := map[string]*family{}
	for _, damage := range overview.Damaged {
		recorded[damage.Installation] = &family{origin: origin{name: damage.Installation, installer: kube.Manager}}
	}
	for i := range overview.Installations {
		in := &overview.Installations[i]
		f := &family{origin: origin{name: in.Installation, installer: kube.Manager}}
		f.running, recorded[f.name] = s.installed[f.origin], f
		subjects = append(subjects, &subject{family: f, Details: &in.Details, workloads: f.running, installation: in})
	}
	var others []*kube.Object
	for _, crd := range slices.SortedStableFunc(slices.Values(crds), byGroup) {
		// An installation may have only the CRDs, and leave the operator to another tool.
		if f := recorded[kube.InstallationOf(crd)]; f != nil && len(f.running) > 0 {
			f.crds = append(f.crds, crd)
		} else {
			others = append(others, crd)
		}
	}
	operators := s.operators(others)
	sharing := map[origin]int{}
	for _, f := range operators {
		sharing[f.origin]++
	}
	for _, f := range operators {
		if installed := recorded[f.name]; installed != nil && installed.origin == f.origin {
			installed.crds = append(installed.crds, f.crds...)
			continue
		}
		o := &subject{family: f, Details: &Details{}, workloads: f.running}
		if all := s.installed[f.origin]; sharing[f.origin] == 1 && len(all) > 0 && isPackaged(all[0], f.origin) {
			o.workloads = all
		}
		if len(f.running) > 0 && (sharing[f.origin] > 1 || f.installer == owner.Kapp) {
			o.workloadName = f.running[0].GetName()
		}
		subjects = append(subjects, o)
	}
	return subjects
}

// examine fills in the details of one operator.
func (s *survey) examine(ctx context.Context, o *subject) {
	for _, w := range o.running {
		o.Namespaces = append(o.Namespaces, w.GetNamespace())
	}
	if o.installation == nil {
		o.Chart = chartInLabels(slices.Concat(o.running, o.crds))
		s.examineHealth(ctx, o)
	}
	switch {
	case o.installation != nil:
		s.examineInstallation(ctx, o)
	case o.installer == owner.Helm:
		s.examineHelm(ctx, o)
	case o.installer == owner.Flux:
		s.examineFlux(ctx, o)
	case o.installer == owner.ArgoCD:
		s.examineArgoCD(ctx, o)
	case o.installer == owner.OLM:
		s.examineOLM(ctx, o)
	case o.installer == owner.OLMv1:
		s.examineExtension(ctx, o)
	}
	s.examineRollout(ctx, o)
	slices.Sort(o.Namespaces)
	o.Namespaces = slices.Compact(o.Namespaces)
	s.examineCRDs(ctx, o)
	if s.KubeMinor != 0 && !o.sawManifests {
		o.unchecked("its manifests were not at hand, so only its live objects were searched for removed APIs")
	}
	if s.Outdated {
		o.Update = o.update(ctx)
	}
}

func (s *survey) warn(errs ...error) {
	for _, err := range errs {
		if err != nil {
			s.warnings = append(s.warnings, err.Error())
		}
	}
}

func (o *subject) unchecked(format string, args ...any) {
	o.Unchecked = append(o.Unchecked, fmt.Sprintf(format, args...))
}

// unfinished records that the last install, upgrade or rollback has not succeeded.
func (o *subject) unfinished(status history.Status, message, fix string, details ...string) {
	if o.Unfinished != history.Failed {
		o.Unfinished = status
	}
	o.Risks = append(o.Risks, Risk{Kind: UnfinishedUpgrade, Message: message, Details: details, Fix: fix})
}
