package check_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

// scenario is an upgrade from one list of manifests to another, on a cluster that is made from files.
type scenario struct {
	name string
	// before and after are the two releases, and others are the cluster's other objects.
	before, after, others []string
	operation             check.Operation
	// otherTool makes this a run of `opgrade check`, which is not told what the installed release is.
	otherTool bool
	// olm makes this the review of an InstallPlan, which is told only of the service accounts that are deleted.
	olm       bool
	offline   bool
	recreated []kube.ID
	// forbidden is a kind that may not be read.
	forbidden string
	// admit returns the server's reason for refusing a pod, or "". If it is nil, pods may not be created.
	admit func(*corev1.Pod) string
	// want has each finding's severity and ID, followed by the names of its objects.
	want []string
}

// verify runs the scenarios, and compares the findings of one check.
func verify(t *testing.T, name check.Name, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			var got []string
			for _, f := range s.run(t) {
				if f.Check == name || f.ID == check.NewID(check.Unchecked, string(name)) {
					words := []string{string(f.Severity), f.ID}
					for _, id := range f.Objects {
						words = append(words, id.Name)
					}
					got = append(got, strings.Join(words, " "))
				}
			}
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func (s scenario) run(t *testing.T) []check.Finding {
	t.Helper()
	before, others := checktest.Objects(t, s.before...), checktest.Objects(t, s.others...)
	existing := slices.Concat(before, others)
	in := check.Input{
		Operation: check.Upgrade, Offline: s.offline, After: checktest.Objects(t, s.after...),
		APIs: kube.Assume(existing).After(existing), Recreated: s.recreated,
	}
	if s.operation != "" {
		in.Operation = s.operation
	}
	if s.offline {
		in.Before, in.Locations = before, kube.Locations{}
		for i, o := range others {
			in.Locations[o] = []kube.Location{{File: "git.yaml", Line: i + 1}}
		}
	}
	if !s.otherTool {
		in.Applier = check.ByOpgrade
		for _, o := range before {
			switch id := kube.IDOf(o); {
			case kube.Index(in.After)[id] != nil:
			case id.Type().HoldsData():
				in.Retained = append(in.Retained, id)
			default:
				in.Pruned = append(in.Pruned, id)
			}
		}
	}
	if s.olm {
		in.Applier, in.Before = check.ByOLM, before
		in.Pruned = slices.DeleteFunc(in.Pruned, func(id kube.ID) bool { return id.Type() != kube.ServiceAccount })
	}
	result, err := check.Run(t.Context(), in, scenarioReader{check.NewFiles(existing), in.APIs, s.forbidden, s.admit})
	if err != nil {
		t.Fatal(err)
	}
	return result.Findings
}

// scenarioReader is a Reader of files that also streams instances, and refuses to read one kind.
type scenarioReader struct {
	check.Files
	apis      kube.APIs
	forbidden string
	admit     func(*corev1.Pod) string
}

var errMayNotRead = errors.New("forbidden")

func (r scenarioReader) Get(ctx context.Context, id kube.ID) (*kube.Object, error) {
	if id.Kind == r.forbidden {
		return nil, errMayNotRead
	}
	return r.Files.Get(ctx, id)
}

func (r scenarioReader) List(ctx context.Context, kind schema.GroupKind) ([]*kube.Object, error) {
	return r.ListIn(ctx, kind, "")
}

func (r scenarioReader) DryRunPod(_ context.Context, pod *corev1.Pod) (string, error) {
	if r.admit == nil {
		return "", errMayNotRead
	}
	return r.admit(pod), nil
}

func (r scenarioReader) ListIn(ctx context.Context, kind schema.GroupKind, namespace string) ([]*kube.Object, error) {
	if kind.Kind == r.forbidden {
		return nil, errMayNotRead
	}
	return r.Files.ListIn(ctx, kind, namespace)
}

func (r scenarioReader) Instances(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for kind, api := range r.apis.Kinds {
			if kind.Group != resource.Group || api.Resource != resource.Resource {
				continue
			}
			objects, err := r.ListIn(ctx, kind, "")
			if err != nil {
				yield(nil, err)
			}
			for _, o := range objects {
				if !yield(o.MarshalJSON()) {
					return
				}
			}
		}
	}
}

// named returns a manifest in the namespace ops. content is its other top-level fields, in flow style.
func named(apiVersion, kind, name, content string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: ops, name: %s}, %s}", apiVersion, kind, name, content)
}

func deploymentWith(name, podSpec string) string {
	return named("apps/v1", "Deployment", name, "spec: {template: {spec: {"+podSpec+"}}}")
}

// byHelm adds the annotations of a Helm release, and any others.
func byHelm(manifest string, annotations ...string) string {
	annotations = append(annotations, "meta.helm.sh/release-name: kiln", "meta.helm.sh/release-namespace: ops")
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+strings.Join(annotations, ", ")+"}, ", 1)
}

// grantToManager returns a role with one rule, and its binding to the service account manager.
func grantToManager(rule string) []string {
	const header = "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: manager}, "
	return []string{
		header + "kind: ClusterRole, rules: [{" + rule + "}]}",
		header + "kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: manager}, " +
			"subjects: [{kind: ServiceAccount, name: manager, namespace: ops}]}",
		named("v1", "ServiceAccount", "manager", ""), deploymentWith("operator", "serviceAccountName: manager"),
	}
}

// definitionOf returns the CRD of a kind, with a served version v1 and any further versions.
func definitionOf(kind, group string, versions ...string) string {
	versions = append(versions, "{name: v1, served: true, storage: true}")
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s}, "+
		"spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s}, versions: [%[4]s]}}",
		strings.ToLower(kind)+"s", group, kind, strings.Join(versions, ", "))
}
