package bundle

import (
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// Options say how to install a bundle.
type Options struct {
	// Namespace is the install namespace. It is not part of the release.
	Namespace string
	// WatchNamespaces are the operator's targets. None means all namespaces if the bundle supports that, else its own.
	WatchNamespaces []string
	// Config changes the Deployments as a Subscription's does. It may be nil.
	Config *operatorsv1alpha1.SubscriptionConfig
	// Certificates returns a live Secret, or nil if there is none, so that its certificate can be reused.
	// Without this function nothing is signed: the release can be compared with another, and must not be applied.
	Certificates func(kube.ID) (*kube.Object, error)
	// Now is when certificates are judged and signed. Zero is the present.
	Now time.Time
}

// Rendered is a release, and what a plan should say about the bundle that it came from.
type Rendered struct {
	Release source.Release
	// Bundle is nil for plain manifests, and what follows is then empty.
	Bundle       *Bundle
	Requirements Requirements
	// Notes are for the plan, one sentence each.
	Notes []string
}

// Render returns the objects that run b. The same input gives the same objects, unless a certificate has to be signed.
func Render(b *Bundle, options Options) (Rendered, error) {
	rendered, err := render(b, options)
	if err != nil {
		return Rendered{}, fmt.Errorf("%s: %w", b.Source, err)
	}
	return rendered, nil
}

// renderer collects objects, each under its identity.
type renderer struct {
	Options
	csv     *csv
	targets []string
	objects []*kube.Object
	index   map[kube.ID]*kube.Object
	notes   []string
}

func render(b *Bundle, options Options) (Rendered, error) {
	targets, err := b.csv.targets(options.Namespace, options.WatchNamespaces)
	if err != nil {
		return Rendered{}, err
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	r := &renderer{Options: options, csv: b.csv, targets: targets, index: map[kube.ID]*kube.Object{}}
	if err := r.addShipped(b.objects); err != nil {
		return Rendered{}, err
	}
	if err := r.addAccess(); err != nil {
		return Rendered{}, err
	}
	for _, d := range b.csv.Spec.Install.Spec.Deployments {
		o := r.deployment(d)
		if err := r.serveWebhooks(o); err != nil {
			return Rendered{}, err
		}
		configure(o, options.Config)
		r.put(o)
	}
	r.noteLimits()
	result := source.NewRelease(b.Source, r.objects)
	result.Version = b.Version
	return Rendered{Release: result, Bundle: b, Requirements: b.Requirements, Notes: r.notes}, nil
}

// put adds o, in place of any object with its identity.
func (r *renderer) put(o *kube.Object) {
	if old := r.index[kube.IDOf(o)]; old != nil {
		*old = *o
		return
	}
	r.index[kube.IDOf(o)] = o
	r.objects = append(r.objects, o)
}

// addShipped adds the CRDs and extras, the namespaced ones in the install namespace whichever they name.
func (r *renderer) addShipped(objects []*kube.Object) error {
	copies := make([]*kube.Object, len(objects))
	for i, o := range objects {
		copies[i] = o.DeepCopy()
		copies[i].SetNamespace("")
	}
	placed, err := source.Release{Source: manifestsFolder, Objects: copies}.
		InNamespace(r.Namespace, func(kind schema.GroupKind) (namespaced, known bool) { return scopeOf(kind.Kind) })
	for _, o := range placed.Objects {
		r.put(o)
	}
	return err
}

func (r *renderer) addAccess() error {
	for _, o := range access(r.csv, r.Namespace, r.targets) {
		if id := kube.IDOf(o); r.index[id] == nil {
			r.put(o)
		} else if id.Type() != kube.ServiceAccount { // A shipped account wins: it may name pull secrets.
			return fmt.Errorf("%s is in the bundle, and is also the name for the CSV's permissions; install in another namespace", id)
		}
	}
	return nil
}

func (r *renderer) noteLimits() {
	if r.Config == nil || !slices.ContainsFunc(r.Config.Env, isConditionVariable) {
		r.notes = append(r.notes, "Without OLM there is no OperatorCondition and "+conditionVariable+
			" is not set: an operator that needs them fails, and none can hold back its own upgrade.")
	}
	for _, o := range r.objects {
		converts := kube.TypeOf(o) == kube.CRD && kube.Field[string](o.Object, "spec", "conversion", "strategy") == "Webhook"
		if converts && o.GetAnnotations()[kube.CertificateAnnotation] == "" {
			r.notes = append(r.notes, fmt.Sprintf("%s names a conversion webhook that the CSV does not define, so opgrade makes no Service or certificate for it.", kube.IDOf(o)))
		}
	}
}
