package helm

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

const (
	// RunLabel identifies the run of opgrade that wrote a record. Helm copies such labels to the revisions that it
	// writes later, so the value includes the revision's number.
	RunLabel = "opgrade.dev/run"
	// hooksAnnotation holds Entry.HookProgress.
	hooksAnnotation = "opgrade.dev/hook-progress"
	dataKey         = "release"
)

// Driver is the kind of object that holds the records. The zero value means Secrets, as it does for Helm.
type Driver int

// These are the drivers that opgrade supports.
const (
	Secrets Driver = iota
	ConfigMaps
)

// ParseDriver returns the driver that a value of HELM_DRIVER names.
func ParseDriver(name string) (Driver, error) {
	switch name {
	case "", "secret", "secrets":
		return Secrets, nil
	case "configmap", "configmaps":
		return ConfigMaps, nil
	}
	return Secrets, fmt.Errorf("HELM_DRIVER is %q, and opgrade reads only the drivers secret and configmap", name)
}

// Store reads and writes the records of the Helm releases in one namespace. It does not use Helm's own storage
// package, which ignores contexts and decodes every record of a release to find one.
type Store struct {
	Cluster   *cluster.Client
	Namespace string
	Driver    Driver
}

func (s Store) address(name string, revision int) kube.Address {
	at := kube.Address{ID: kube.ID{Kind: "Secret", Namespace: s.Namespace}, Version: "v1", Resource: "secrets"}
	if s.Driver == ConfigMaps {
		at.Kind, at.Resource = "ConfigMap", "configmaps"
	}
	if name != "" {
		at.Name = fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision)
	}
	return at
}

// History lists a release's records. It is empty if the release does not exist.
func (s Store) History(ctx context.Context, name string) (History, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
	if err != nil {
		return nil, fmt.Errorf("%q cannot be the name of a Helm release; `helm list` shows the names", name)
	}
	at := s.address("", 0)
	records := s.Cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(at.Resource)).Namespace(s.Namespace)
	list, err := cluster.Ask(ctx, func() (*metav1.PartialObjectMetadataList, error) {
		return records.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	})
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the Helm release %s: %w; Helm keeps it in %ss, "+
			"so get and list are needed on those in namespace %s", name, err, at.Kind, s.Namespace)
	} else if err != nil {
		return nil, fmt.Errorf("reading the Helm release %s: %w", name, err)
	}
	return s.historyOf(name, list.Items), nil
}

// Histories is History for the releases of several names in all namespaces, with one request. It reads only Secrets.
// The result's keys are the releases' names and the namespaces of their records.
func Histories(ctx context.Context, client *cluster.Client, names []string) (map[types.NamespacedName]History, error) {
	named, err := labels.NewRequirement("name", selection.In, names)
	if err != nil {
		return nil, err
	}
	secrets := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	list, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: "owner=helm," + named.String()})
	if err != nil {
		return nil, err
	}
	records := map[types.NamespacedName][]metav1.PartialObjectMetadata{}
	for _, item := range list.Items {
		release := types.NamespacedName{Namespace: item.Namespace, Name: item.Labels["name"]}
		records[release] = append(records[release], item)
	}
	histories := map[types.NamespacedName]History{}
	for release, items := range records {
		histories[release] = Store{Namespace: release.Namespace}.historyOf(release.Name, items)
	}
	return histories, nil
}

func (s Store) historyOf(name string, records []metav1.PartialObjectMetadata) History {
	var history History
	for _, item := range records {
		var err error
		e := Entry{Status: Status(item.Labels["status"]), Created: item.CreationTimestamp.Time, Run: item.Labels[RunLabel]}
		e.HookProgress, _ = strconv.Atoi(item.Annotations[hooksAnnotation]) // Without it, no hook has run.
		// A copy that someone has made under another name is not a record.
		if e.Revision, err = strconv.Atoi(item.Labels["version"]); err == nil &&
			item.Name == s.address(name, e.Revision).Name {
			history = append(history, e)
		}
	}
	slices.SortFunc(history, func(a, b Entry) int { return cmp.Compare(a.Revision, b.Revision) })
	return history
}

// AsOwner returns an owner reference to a record.
func (s Store) AsOwner(ctx context.Context, name string, revision int) (metav1.OwnerReference, error) {
	at := s.address(name, revision)
	records := s.Cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(at.Resource)).Namespace(s.Namespace)
	record, err := cluster.Ask(ctx, func() (*metav1.PartialObjectMetadata, error) {
		return records.Get(ctx, at.Name, metav1.GetOptions{})
	})
	if err != nil {
		return metav1.OwnerReference{}, fmt.Errorf("reading revision %d of the Helm release %s: %w", revision, name, err)
	}
	return metav1.OwnerReference{APIVersion: at.Version, Kind: at.Kind, Name: at.Name, UID: record.UID}, nil
}

// Get reads one record.
func (s Store) Get(ctx context.Context, name string, revision int) (*Record, error) {
	packed, err := s.Fetch(ctx, name, revision)
	if err != nil {
		return nil, err
	}
	r, err := packed.Unpack()
	if err == nil && r.Namespace != s.Namespace {
		return nil, fmt.Errorf("the Helm release %s is recorded in namespace %s and installed in namespace %s, "+
			"which Flux does for a HelmRelease with a targetNamespace; change the version in that HelmRelease",
			name, s.Namespace, r.Namespace)
	}
	return r, err
}

// Packed is a record that is still compressed. Unpacked, it takes many times the memory.
type Packed struct {
	name     string
	revision int
	stored   kube.ID
	labels   map[string]string
	data     []byte
}

// Fetch is like Get, but leaves the record packed.
func (s Store) Fetch(ctx context.Context, name string, revision int) (Packed, error) {
	at := s.address(name, revision)
	stored, err := s.Cluster.GetOrFind(ctx, at)
	if err != nil {
		return Packed{}, err
	} else if stored == nil {
		return Packed{}, fmt.Errorf("the Helm release %s has no revision %d; see `helm history %[1]s -n %[3]s`",
			name, revision, s.Namespace)
	}
	data := []byte(kube.Field[string](stored.Object, "data", dataKey))
	if s.Driver == Secrets {
		data, _ = base64.StdEncoding.AppendDecode(nil, data) // The server encoded it.
	}
	return Packed{name: name, revision: revision, stored: at.ID, labels: stored.GetLabels(), data: data}, nil
}

// Size returns the size of the packed record in bytes.
func (p Packed) Size() int { return len(p.data) }

// Unpack decodes the record. Unlike Get, it accepts a release that is installed in another namespace than its records.
func (p Packed) Unpack() (*Record, error) {
	r, err := decode(p.data)
	if err != nil {
		return nil, fmt.Errorf("revision %d of the Helm release %s (%s) cannot be read: %w; restore it or delete it",
			p.revision, p.name, p.stored, err)
	}
	r.Name, r.Version, r.Labels = p.name, p.revision, maps.Clone(p.labels)
	r.Namespace = cmp.Or(r.Namespace, p.stored.Namespace)
	maps.DeleteFunc(r.Labels, func(key, _ string) bool {
		return slices.Contains([]string{"name", "owner", "status", "version", "createdAt", "modifiedAt"}, key)
	})
	return r, nil
}

// Running returns the record that best describes what the cluster runs, or nil if the release is not installed. That is
// the base, or else the newest record, because an install that has failed also leaves its objects.
func (s Store) Running(ctx context.Context, name string) (*Record, error) {
	history, err := s.History(ctx, name)
	if !history.Installed() {
		return nil, err
	}
	base, _ := history.Current()
	return s.Get(ctx, name, cmp.Or(base.Revision, history.Last().Revision))
}
