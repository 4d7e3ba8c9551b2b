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
	// Namespace is the namespace to install in. The release does not include the Namespace object.
	Namespace string
	// WatchNamespaces lists the namespaces that the operator watches. If it is empty, the operator watches all
	// namespaces if the bundle supports that, and otherwise its own.
	WatchNamespaces []string
	// Config is applied to the Deployments like a Subscription's spec.config. It may be nil.
	Config *operatorsv1alpha1.SubscriptionConfig
	// Certificates looks up a live Secret so that its certificate can be reused, and returns nil if there is none. If
	// Certificates itself is nil, no certificate is signed. The release can then be compared but must not be applied.
	Certificates func(kube.ID) (*kube.Object, error)
	// Installed and Taken decide the names that two operators may want. See source.Environment.
	Installed map[kube.ID]*kube.Object
	Taken     func(id kube.ID, pkg string) (bool, error)
	// Now is the time at which certificates are checked and signed. The zero value means the current time.
	Now time.Time
}

// Render returns the objects that install b. The result is deterministic unless a certificate has to be signed.
func Render(b *Bundle, options Options) (source.Rendered, error) {
	rendered, err := render(b, options)
	if err != nil {
		return source.Rendered{}, fmt.Errorf("%s: %w", b.Source, err)
	}
	return rendered, nil
}

// renderer collects the objects of one rendering, indexed by ID.
type renderer struct {
	Options
	pkg     string
	csv     *csv
	targets []string
	objects []*kube.Object
	index   map[kube.ID]*kube.Object
	notes   []string
	ignored []source.Ignored
}

func render(b *Bundle, options Options) (source.Rendered, error) {
	targets, err := b.csv.targets(options.Namespace, options.WatchNamespaces)
	if err != nil {
		return source.Rendered{}, err
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	r := &renderer{
		Options: options, pkg: b.Package, csv: b.csv, targets: targets,
		index: map[kube.ID]*kube.Object{}, ignored: slices.Clone(b.ignored),
	}
	if err := r.addShipped(b.objects); err != nil {
		return source.Rendered{}, err
	}
	if err := r.addAccess(); err != nil {
		return source.Rendered{}, err
	}
	for _, d := range b.csv.Spec.Install.Spec.Deployments {
		o := r.deployment(d)
		if err := r.serve(o); err != nil {
			return source.Rendered{}, err
		}
		configure(o, options.Config)
		r.put(o)
	}
	r.noteLimits()
	result := source.NewRelease(b.Source, r.objects)
	result.Version, result.Ignored = b.Version, r.ignored
	return source.Rendered{
		Release: result, Package: &source.Package{Name: b.Package, CSV: b.Name},
		Requirements: b.Requirements, Edges: b.Edges, Notes: r.notes,
	}, nil
}

// put adds o, replacing any object with the same ID.
func (r *renderer) put(o *kube.Object) {
	if old := r.index[kube.IDOf(o)]; old != nil {
		*old = *o
		return
	}
	r.index[kube.IDOf(o)] = o
	r.objects = append(r.objects, o)
}

// addShipped adds the bundle's objects other than the CSV. Namespaced objects go into the install namespace, regardless
// of the namespace in their manifest.
func (r *renderer) addShipped(objects []*kube.Object) error {
	var copies []*kube.Object
	for _, o := range objects {
		o = o.DeepCopy()
		o.SetNamespace("")
		if namespaced, _ := scopeOf(o.GetKind()); namespaced {
			o.SetNamespace(r.Namespace)
		}
		// A sample that is installed already stays in the release, because pruning it would delete what it stands for.
		if isSample(o) && !r.installed(o) {
			r.ignore("%s/%s is a sample of %s", o.GetKind(), o.GetName(), o.GetAPIVersion())
			continue
		}
		if version := impliedAPIVersion(o.GetKind()); version != "" && !isSample(o) {
			o.SetAPIVersion(version)
		}
		r.dropStrayFields(o)
		o.SetNamespace("")
		copies = append(copies, o)
	}
	placed, err := source.Release{Source: manifestsFolder, Objects: copies}.
		InNamespace(r.Namespace, func(kind schema.GroupKind) (namespaced, known bool) { return scopeOf(kind.Kind) })
	for _, o := range placed.Objects {
		r.put(o)
	}
	return err
}

func (r *renderer) dropStrayFields(o *kube.Object) {
	for _, path := range dropStrayFields(o) {
		r.ignore("%s has the unknown field %s", kube.IDOf(o), path)
	}
}

func (r *renderer) ignore(format string, args ...any) {
	r.ignored = append(r.ignored, source.Ignored{What: fmt.Sprintf(format, args...)})
}

func (r *renderer) addAccess() error {
	objects, err := r.access()
	if err != nil {
		return err
	}
	for _, o := range objects {
		if id := kube.IDOf(o); r.index[id] == nil {
			r.put(o)
		} else if id.Type() != kube.ServiceAccount { // Keep the bundle's account, which may name pull secrets.
			return fmt.Errorf("%s is in the bundle, and is also the name for the CSV's permissions; "+
				"install in another namespace", id)
		}
	}
	return nil
}

// noteLimits adds a note for each way in which the operator may behave differently without OLM.
func (r *renderer) noteLimits() {
	if r.Config == nil || !slices.ContainsFunc(r.Config.Env, isConditionVariable) {
		r.notes = append(r.notes, "Without OLM there is no OperatorCondition and "+conditionVariable+
			" is not set: an operator that needs them fails, and none can hold back its own upgrade.")
	}
	for _, o := range r.objects {
		converts := kube.TypeOf(o) == kube.CRD &&
			kube.Field[string](o.Object, "spec", "conversion", "strategy") == "Webhook"
		if converts && o.GetAnnotations()[kube.CertificateAnnotation] == "" {
			r.notes = append(r.notes, fmt.Sprintf("%s names a conversion webhook that the CSV does not define, "+
				"so opgrade makes no Service or certificate for it.", kube.IDOf(o)))
		}
	}
}
