package controller_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// world is one scenario's namespace, with a catalog of its own. In any text, $NS stands for the namespace.
type world struct {
	*site
	t  testing.TB
	ns string
	// home is the namespace of the scenario's policies.
	home    string
	bundles []olmtest.Bundle
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return commonSite(t).world(t)
}

func (s *site) world(t testing.TB) *world {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	if err := s.Client.Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	return &world{site: s, t: t, ns: namespace.Name, home: home}
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.ns) }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// widget returns a release of the widget operator whose instances have these fields.
func widget(version string, fields ...string) olmtest.Bundle {
	return olmtest.Bundle{Package: "widget", Version: version, Fields: fields}
}

func gadget(version string) olmtest.Bundle {
	return olmtest.Bundle{Package: "gadget", Version: version}
}

// publish adds bundles to the catalog. Each replaces the last of its package, unless it names another.
func (w *world) publish(bundles ...olmtest.Bundle) {
	w.t.Helper()
	for _, b := range bundles {
		b.Group = w.ns + ".example.com"
		for _, earlier := range slices.Backward(w.bundles) {
			if earlier.Package == b.Package && b.Replaces == "" {
				b.Replaces = earlier.Version
			}
		}
		w.bundles = append(w.bundles, b)
	}
	w.Publish(w.t, client.ObjectKey{Namespace: w.ns, Name: "samples"}, w.bundles...)
}

func (w *world) decode(document string) *kube.Object {
	w.t.Helper()
	objects, err := manifest.Decode("manifest", strings.NewReader(w.expand(document)))
	w.must(err)
	return objects[0]
}

// create creates an object, retrying until its kind is served.
func (w *world) create(manifest string) *kube.Object {
	w.t.Helper()
	o := w.decode(manifest)
	if o.GetNamespace() == "" {
		o.SetNamespace(w.ns)
	}
	sandboxtest.Eventually(w.t, func() error {
		err := w.Client.Create(w.t.Context(), o)
		if !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			w.must(err)
		}
		return err
	})
	return o
}

// patch sends a merge patch, written as YAML.
func (w *world) patch(o client.Object, patch string) {
	w.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(w.expand(patch)))
	w.must(err)
	w.must(w.Client.Patch(w.t.Context(), o, client.RawPatch(types.MergePatchType, text)))
}

func (w *world) createWidget(name, spec string) *kube.Object {
	w.t.Helper()
	return w.create(fmt.Sprintf("{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: %s}, spec: %s}", name, spec))
}

// subscribe creates a Subscription directly, as an administrator without a policy would.
func (w *world) subscribe(pkg string, mode olm.Approval) *kube.Object {
	w.t.Helper()
	group := w.decode("{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: own, namespace: $NS}, spec: {targetNamespaces: [$NS]}}")
	w.must(client.IgnoreAlreadyExists(w.Client.Create(w.t.Context(), group)))
	return w.create(fmt.Sprintf(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: %s}, spec:
  {name: %[1]s, channel: stable, source: samples, sourceNamespace: $NS, startingCSV: %[1]s.v1.0.0, installPlanApproval: %s}}`, pkg, mode))
}

func (w *world) subscription(name string) *olm.Subscription {
	w.t.Helper()
	var sub olm.Subscription
	w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: w.ns, Name: name}, &sub))
	return &sub
}

// names lists the namespace's objects of one of OLM's kinds.
func (w *world) names(kind string) []string {
	w.t.Helper()
	version := map[bool]string{true: "v1", false: "v1alpha1"}[kind == "OperatorGroup"]
	list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: olm.GroupName + "/" + version, Kind: kind + "List"}}
	w.must(w.Client.List(w.t.Context(), &list, client.InNamespace(w.ns)))
	var names []string
	for _, o := range list.Items {
		if o.Labels[olm.CopiedLabelKey] == "" {
			names = append(names, o.Name)
		}
	}
	return names
}

// plans returns the plans that hold a CSV.
func (w *world) plans(csv string) []olm.InstallPlan {
	w.t.Helper()
	var plans olm.InstallPlanList
	w.must(w.Client.List(w.t.Context(), &plans, client.InNamespace(w.ns)))
	return slices.DeleteFunc(plans.Items, func(p olm.InstallPlan) bool { return !slices.Contains(p.Spec.ClusterServiceVersionNames, csv) })
}

func (w *world) wantUnapproved(csv string) {
	w.t.Helper()
	plans := w.plans(csv)
	if len(plans) == 0 || slices.ContainsFunc(plans, func(p olm.InstallPlan) bool { return p.Spec.Approved }) {
		w.t.Fatalf("%s has %d plans, and should have only unapproved ones", csv, len(plans))
	}
}

func (w *world) awaitOffer(pkg, csv string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		written := func(p olm.InstallPlan) bool { return p.Status.Phase == olm.InstallPlanPhaseRequiresApproval }
		if w.subscription(pkg).Status.CurrentCSV != csv || !slices.ContainsFunc(w.plans(csv), written) {
			return fmt.Errorf("%s is not on offer", csv)
		}
		return nil
	})
}

// awaitHops waits for each CSV in turn to be approved, so that a slow OLM has the whole time limit for each.
func (w *world) awaitHops(csvs ...string) {
	w.t.Helper()
	for _, csv := range csvs {
		sandboxtest.Eventually(w.t, func() error {
			if !slices.ContainsFunc(w.plans(csv), func(p olm.InstallPlan) bool { return p.Spec.Approved }) {
				return fmt.Errorf("%s is not approved", csv)
			}
			return nil
		})
	}
}

func (w *world) awaitSucceeded(name string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		var csv olm.ClusterServiceVersion
		err := w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: w.ns, Name: name}, &csv)
		if err == nil && csv.Status.Phase != olm.CSVPhaseSucceeded {
			return fmt.Errorf("%s is in phase %q: %s", name, csv.Status.Phase, csv.Status.Message)
		}
		return err
	})
}

func (w *world) awaitEvent(object, reason string) corev1.Event {
	w.t.Helper()
	var events corev1.EventList
	sandboxtest.Eventually(w.t, func() error {
		w.must(w.Client.List(w.t.Context(), &events, client.InNamespace(w.home), client.MatchingFields{"involvedObject.name": object, "reason": reason}))
		if len(events.Items) == 0 {
			return fmt.Errorf("no event %q on %s", reason, object)
		}
		return nil
	})
	return events.Items[len(events.Items)-1]
}

// awaitPermission waits until the API server's authorizer, which caches RBAC, allows or denies the request as wanted.
func (w *world) awaitPermission(want bool, user, verb, group, resource string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: w.expand(user), ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: w.expand(group), Resource: resource},
		}}
		w.must(w.Client.Create(w.t.Context(), review))
		if review.Status.Allowed != want {
			return fmt.Errorf("may %s %s %s: %t", user, verb, resource, review.Status.Allowed)
		}
		return nil
	})
}

// handle is a policy that a scenario has created.
type handle struct {
	w *world
	*kube.Object
}

// policy creates an enforced policy for a package, starting at version 1.0.0. patch is a merge patch for its spec.
func (w *world) policy(pkg, patch string) handle {
	w.t.Helper()
	return w.policyIn(policy.Native, pkg, "{}", patch)
}

func (w *world) policyIn(group policy.Group, pkg, metadata, patch string) handle {
	w.t.Helper()
	o := w.decode(fmt.Sprintf(`
apiVersion: %s
kind: OperatorPolicy
metadata: {name: replaced}
spec:
  remediationAction: enforce
  complianceType: musthave
  operatorGroup: {name: own, targetNamespaces: [$NS]}
  subscription: {name: %s, namespace: $NS, channel: stable, source: samples, sourceNamespace: $NS, startingCSV: %[2]s.v1.0.0}
`, group.Kind().GroupVersion(), pkg))
	var changes struct{ Metadata, Spec map[string]any }
	w.must(yaml.Unmarshal([]byte(w.expand(metadata)), &changes.Metadata))
	w.must(yaml.Unmarshal([]byte(w.expand(patch)), &changes.Spec))
	o.Object["metadata"] = changes.Metadata
	o.SetNamespace(w.home)
	o.SetGenerateName(w.ns + "." + pkg + "-") // A dot in the name hides a policy from OCM's controller.
	merge(kube.Map(o.Object, "spec"), changes.Spec)
	w.must(w.Client.Create(w.t.Context(), o))
	// A policy that waits is checked again and again, which would slow the scenarios after this one.
	w.t.Cleanup(func() { _ = w.Client.Delete(context.WithoutCancel(w.t.Context()), o) })
	return handle{w, o}
}

func merge(into, patch map[string]any) {
	for key, value := range patch {
		nested, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(into, key)
		case isMap && kube.Map(into, key) != nil:
			merge(kube.Map(into, key), nested)
		default:
			into[key] = value
		}
	}
}

func (h handle) change(spec string) {
	h.w.t.Helper()
	h.w.patch(h.Object, "spec: "+spec)
}

// await waits for a status that reflects the current spec and satisfies wanted, and returns it.
func (h handle) await(what string, wanted func(v1alpha1.OperatorPolicyStatus) bool) (status v1alpha1.OperatorPolicyStatus) {
	h.w.t.Helper()
	sandboxtest.Eventually(h.w.t, func() error {
		h.w.must(h.w.Client.Get(h.w.t.Context(), client.ObjectKeyFromObject(h), h.Object))
		typed, err := kube.As[struct {
			Status v1alpha1.OperatorPolicyStatus `json:"status"`
		}](h.Object)
		h.w.must(err)
		if status = typed.Status; status.ObservedGeneration == h.GetGeneration() && wanted(status) {
			return nil
		}
		status.RelatedObjects, status.Conditions = nil, nil
		shown, _ := yaml.Marshal(status)
		return fmt.Errorf("%s: want %s, have\n%s", h.GetName(), what, shown)
	})
	return status
}

func (h handle) awaitInstalled(csv string) v1alpha1.OperatorPolicyStatus {
	h.w.t.Helper()
	return h.await(csv+" installed", func(s v1alpha1.OperatorPolicyStatus) bool {
		return s.Installed == csv && s.Compliant == v1alpha1.Compliant
	})
}

// awaitSettled waits until every one of the controller's caches has caught up with a running operator.
func (h handle) awaitSettled(csv, planReason string) v1alpha1.OperatorPolicyStatus {
	h.w.t.Helper()
	return h.await(csv+" settled", func(s v1alpha1.OperatorPolicyStatus) bool {
		lacks := func(reason string) bool {
			return !slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool { return c.Reason == reason })
		}
		return s.Installed == csv && !slices.ContainsFunc([]string{
			"Compliant", "OperatorGroupMatches", "SubscriptionMatches", "RelevantCRDFound", "DeploymentsAvailable", "CatalogSourcesFound", planReason,
		}, lacks)
	})
}

// awaitPending waits until the CSV is pending for the given reason, and checks that it is not approved.
func (h handle) awaitPending(csv string, reason approval.Reason) *v1alpha1.PendingUpgrade {
	h.w.t.Helper()
	status := h.await(csv+" pending as "+string(reason), func(s v1alpha1.OperatorPolicyStatus) bool {
		return s.Pending != nil && s.Pending.CSV == csv && s.Pending.Reason == string(reason)
	})
	h.w.wantUnapproved(csv)
	return status.Pending
}

// awaitCondition waits for a condition, given as "Type=Status:Reason".
func (h handle) awaitCondition(wanted string) (found metav1.Condition) {
	h.w.t.Helper()
	h.await(wanted, func(s v1alpha1.OperatorPolicyStatus) bool {
		return slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool {
			found = c
			return brief(c) == wanted
		})
	})
	return found
}

func brief(c metav1.Condition) string { return fmt.Sprintf("%s=%s:%s", c.Type, c.Status, c.Reason) }

func (w *world) wantText(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, w.expand(part)) {
			w.t.Errorf("%q is missing from:\n%s", w.expand(part), text)
		}
	}
}

// run runs opgrade, which must end with the given status, and returns all that it printed.
func (w *world) run(status int, line string) string {
	w.t.Helper()
	stdout, stderr := w.opgrade(w.t, status, "", strings.Fields(w.expand(line))...)
	return stdout + stderr
}
