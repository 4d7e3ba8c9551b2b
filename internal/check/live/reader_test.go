package live_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// widgetLab is an API group of one test's own, with the kind Widget.
type widgetLab struct {
	t      testing.TB
	group  string
	client *cluster.Client
}

func newWidgetLab(t testing.TB, name string) widgetLab {
	t.Helper()
	return widgetLab{t: t, group: name + ".check.example.com"}.as(shared.Get(t).Config)
}

func (l widgetLab) as(config *rest.Config) widgetLab {
	l.t.Helper()
	var err error
	if l.client, err = cluster.New(config); err != nil {
		l.t.Fatal(err)
	}
	return l
}

func (l widgetLab) crd(versions ...checktest.Version) *kube.Object {
	return checktest.CRD(l.t, l.group, versions...)
}

func (l widgetLab) widgets(version string) dynamic.ResourceInterface {
	return l.client.Dynamic.Resource(schema.GroupVersionResource{Group: l.group, Version: version, Resource: "widgets"}).Namespace("default")
}

func (l widgetLab) put(at kube.Address, o *kube.Object, dryRun ...string) error {
	resource := l.client.Dynamic.Resource(schema.GroupVersionResource{Group: at.Group, Version: at.Version, Resource: at.Resource})
	_, err := resource.Namespace(at.Namespace).Apply(l.t.Context(), at.Name, o, metav1.ApplyOptions{FieldManager: "test", Force: true, DryRun: dryRun})
	return err
}

// install returns once the server uses the CRD, which it tells by a field that only this generation has.
func (l widgetLab) install(crd *kube.Object) {
	l.t.Helper()
	crd = crd.DeepCopy()
	at := kube.CRDAddress(crd.GetName())
	live, err := l.client.Get(l.t.Context(), at)
	if err != nil {
		l.t.Fatal(err)
	}
	marker, storage := "generation0", ""
	if live != nil {
		marker = fmt.Sprint("generation", live.GetGeneration())
	}
	for _, version := range kube.Maps(crd.Object, "spec", "versions") {
		kube.Map(version, "schema", "openAPIV3Schema", "properties")[marker] = map[string]any{"type": "boolean"}
		if version["storage"] == true {
			storage = kube.Field[string](version, "name")
		}
	}
	if err := l.put(at, crd); err != nil {
		l.t.Fatal(err)
	}
	probe := checktest.Widget(l.t, l.group+"/"+storage, "probe", marker+": true")
	sandboxtest.Eventually(l.t, func() error {
		_, err := l.widgets(storage).Create(l.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: "Strict"})
		return err
	})
}

func (l widgetLab) apply(manager, version, name, content string, subresource ...string) {
	l.t.Helper()
	o := checktest.Widget(l.t, l.group+"/"+version, name, content)
	if _, err := l.widgets(version).Apply(l.t.Context(), name, o, metav1.ApplyOptions{FieldManager: manager}, subresource...); err != nil {
		l.t.Fatal(err)
	}
}

func (l widgetLab) run(in check.Input, objects ...*kube.Object) check.Result {
	l.t.Helper()
	in.After = objects
	var err error
	if in.APIs, err = l.client.APIs(l.t.Context()); err != nil {
		l.t.Fatal(err)
	}
	result, err := check.Run(l.t.Context(), in, live.NewReader(l.client, in.APIs, nil))
	if err != nil {
		l.t.Fatal(err)
	}
	return result
}

// expect compares the findings, apart from those about the marker field that install adds to the CRD.
func (l widgetLab) expect(result check.Result, want ...string) {
	l.t.Helper()
	got := slices.DeleteFunc(checktest.Brief(result.Findings), func(line string) bool { return strings.Contains(line, ":generation") })
	if diff := cmp.Diff(want, got); diff != "" && len(want)+len(got) > 0 {
		l.t.Errorf("%s\n%+v", diff, result.Findings)
	}
}

const (
	withColour = "properties: {size: {type: integer}, colour: {type: string}}"
	sizeOnly   = "properties: {size: {type: integer}}"
)

// https://github.com/redhat-cop/group-sync-operator/issues/65
func TestANewPatternOnStatusWarnsWithTheObjectAndPath(t *testing.T) {
	t.Parallel()
	l := newWidgetLab(t, "status")
	conditions := "properties: {conditions: {type: array, items: {type: object, properties: {reason: {type: string, %s}}}}}"
	l.install(l.crd(checktest.Version{Status: fmt.Sprintf(conditions, "")}))
	l.apply("admin", "v1", "sync", "spec: {}")
	l.apply("operator", "v1", "sync", `status: {conditions: [{reason: Done}, {reason: ""}]}`, "status")

	result := l.run(check.Input{}, l.crd(checktest.Version{Status: fmt.Sprintf(conditions, "pattern: '^[A-Z]'")}))
	l.expect(result, "warn invalid-instance:status.conditions[].reason sync")
	if diff := cmp.Diff([]string{"Widget/default/sync: status.conditions[1].reason"}, result.Findings[0].Details); diff != "" {
		t.Error(diff)
	}
}

// https://github.com/operator-framework/operator-controller/pull/2023
func TestARewordedDescriptionIsSilentAndReadsNoInstance(t *testing.T) {
	t.Parallel()
	l := newWidgetLab(t, "description")
	described := func(text string) *kube.Object {
		return l.crd(checktest.Version{Spec: "properties: {size: {type: integer, description: " + text + "}}"})
	}
	if err := l.put(kube.CRDAddress("widgets."+l.group), described("The size")); err != nil {
		t.Fatal(err)
	}
	proxy := sandboxtest.NewProxy(t, shared.Get(t).Config, nil)
	if result := l.as(proxy.Config).run(check.Input{}, described("How large it is")); len(result.Findings) > 0 {
		t.Errorf("got %+v, want nothing", result.Findings)
	}
	for _, r := range proxy.Requests() {
		if r.Write || strings.HasSuffix(r.Path, "/widgets") {
			t.Errorf("sent %s", r)
		}
	}
}

func TestValuesThatOnlyAnOlderStoredVersionShowsAreFound(t *testing.T) {
	t.Parallel()
	l := newWidgetLab(t, "hidden")
	l.install(l.crd(checktest.Version{Name: "v1alpha1", Spec: withColour}))
	l.apply("admin", "v1alpha1", "red", "spec: {colour: red}")
	l.apply("admin", "v1alpha1", "plain", "spec: {size: 1}")

	flipped := l.crd(checktest.Version{Name: "v1alpha1", Spec: withColour}, checktest.Version{Spec: sizeOnly, Storage: true})
	l.expect(l.run(check.Input{}, flipped), "block data-loss:spec.colour red")

	l.install(flipped)
	result := l.run(check.Input{Applier: check.ByOpgrade}, l.crd(checktest.Version{Spec: sizeOnly}))
	l.expect(result, "block data-loss:spec.colour red", "info stored-version:v1alpha1", "warn schema-change:v1alpha1")
	for _, crd := range []*kube.Object{result.Impacts[0].Storage.Serving, result.Impacts[0].Storage.Retired} {
		if err := l.put(kube.CRDAddress(crd.GetName()), crd, metav1.DryRunAll); err != nil {
			t.Errorf("the server refuses a transitional CRD: %v", err)
		}
	}
}

func TestDeployToolsAreKnownByWhatTheServerRecords(t *testing.T) {
	t.Parallel()
	l := newWidgetLab(t, "stale")
	ports := `properties: {ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port],
      items: {type: object, required: [port], properties: {port: {type: integer}, %s}}}}`
	old := fmt.Sprintf(ports, "tls: {type: boolean, default: false}")
	l.install(l.crd(checktest.Version{Name: "v1beta1", Spec: old}, checktest.Version{Spec: old, Storage: true}))
	l.apply("kustomize-controller", "v1", "flux", "spec: {ports: [{port: 80}, {port: 443, tls: false}]}")
	l.apply("helm", "v1beta1", "helm", "spec: {ports: [{port: 80}]}")

	next := l.crd(checktest.Version{Name: "v1beta1", Spec: old, Unserved: true}, checktest.Version{Spec: fmt.Sprintf(ports, ""), Storage: true})
	l.expect(l.run(check.Input{}, next),
		"block data-loss:spec.ports[].tls flux", "warn data-loss:spec.ports[].tls:default flux helm",
		"block stale-manifest:v1beta1 helm", "block stale-manifest:spec.ports[].tls flux")
}

func TestAConversionWebhookIsAskedAndNeverSecondGuessed(t *testing.T) {
	t.Parallel()
	l := newWidgetLab(t, "webhook")
	webhook := sandboxtest.NewConversionWebhook(t, func(o *kube.Object, to string) error {
		spec, from, into := kube.Map(o.Object, "spec"), "colour", "color"
		if strings.HasSuffix(to, "v1") {
			from, into = into, from
		}
		if value, ok := spec[from]; ok {
			spec[into] = value
			delete(spec, from)
		}
		return nil
	})
	converted := func(v2 string, flip bool) *kube.Object {
		crd := l.crd(checktest.Version{Spec: withColour, Storage: !flip}, checktest.Version{Name: "v2", Spec: v2, Storage: flip})
		conversion, err := runtime.DefaultUnstructuredConverter.ToUnstructured(webhook.Conversion())
		if err != nil {
			t.Fatal(err)
		}
		kube.Map(crd.Object, "spec")["conversion"] = conversion
		return crd
	}
	const withColor = "properties: {color: {type: string}}"
	l.install(converted(withColor, false))
	l.apply("admin", "v2", "red", "spec: {color: red}")

	l.expect(l.run(check.Input{}, converted(withColor, true)), "warn unchecked:conversion")
	l.expect(l.run(check.Input{}, converted("properties: {color: {type: string, enum: [blue]}}", false)),
		"block invalid-instance:spec.color red")
}

func TestWhatCannotBeReadIsUnchecked(t *testing.T) {
	t.Parallel()
	s, l := shared.Get(t), newWidgetLab(t, "permissions")
	l.install(l.crd(checktest.Version{Spec: withColour}))
	role := checktest.Object(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: check-unread}}")
	user, err := s.User("check-visitor")
	if err != nil {
		t.Fatal(err)
	}
	visitor, next := l.as(user.Config), l.crd(checktest.Version{Spec: sizeOnly})
	l.expect(visitor.run(check.Input{}, next, role), "block unchecked", "warn unchecked:permissions")

	s.Kubectl(t, "create", "clusterrole", "check-visitor", "--verb=get", "--resource=customresourcedefinitions,clusterroles")
	s.Kubectl(t, "create", "clusterrolebinding", "check-visitor", "--clusterrole=check-visitor", "--user=check-visitor")
	sandboxtest.Eventually(t, func() error {
		if _, err := visitor.client.Get(t.Context(), kube.CRDAddress(next.GetName())); apierrors.IsForbidden(err) {
			return err
		}
		return nil
	})
	result := visitor.run(check.Input{}, next, role)
	l.expect(result, "block unchecked", "warn schema-change:spec.colour", "warn unchecked:permissions")
	if !result.Impacts[0].Blocking {
		t.Error("a CRD whose instances cannot be listed counts as harmless")
	}
}

func TestPermissionsCountTheClustersOwnRolesAndBindings(t *testing.T) {
	t.Parallel()
	s, l := shared.Get(t), newWidgetLab(t, "permissions")
	namespace := s.Namespace(t)
	granting := func(resources string) []*kube.Object {
		return checktest.Objects(t,
			fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %s, name: operator},
  rules: [{apiGroups: [""], resources: [%s], verbs: [get]}]}`, namespace, resources),
			fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %s, name: operator},
  roleRef: {kind: Role, name: operator}, subjects: [{kind: ServiceAccount, name: operator}]}`, namespace))
	}
	id := "permissions:ServiceAccount/" + namespace + "/operator"
	l.expect(l.run(check.Input{}, granting("pods")...), "info "+id)

	s.Kubectl(t, "-n", namespace, "create", "role", "operator", "--verb=get", "--resource=pods")
	s.Kubectl(t, "-n", namespace, "create", "rolebinding", "operator", "--role=operator", "--serviceaccount="+namespace+":operator")
	s.Kubectl(t, "-n", namespace, "create", "rolebinding", "by-hand", "--clusterrole=view", "--serviceaccount="+namespace+":operator")
	l.expect(l.run(check.Input{}, granting("pods, configmaps")...))
	l.expect(l.run(check.Input{}, granting("pods, secrets")...), "warn "+id)
}

func TestAChangeOfAccountIsSeenWithTheRightToListAlone(t *testing.T) {
	t.Parallel()
	s, l := shared.Get(t), newWidgetLab(t, "account")
	namespace := s.Namespace(t)
	s.Kubectl(t, "-n", namespace, "create", "deployment", "operator", "--image=example.com/operator")
	s.Kubectl(t, "-n", namespace, "create", "rolebinding", "boss", "--clusterrole=cluster-admin", "--serviceaccount="+namespace+":boss")
	s.Kubectl(t, "create", "clusterrole", "check-lister", "--verb=list", "--resource=deployments,roles,rolebindings,clusterroles,clusterrolebindings")
	s.Kubectl(t, "create", "clusterrolebinding", "check-lister", "--clusterrole=check-lister", "--user=check-lister")
	user, err := s.User("check-lister")
	if err != nil {
		t.Fatal(err)
	}
	lister := l.as(user.Config)
	sandboxtest.Eventually(t, func() error {
		_, err := lister.client.Typed.RbacV1().ClusterRoles().List(t.Context(), metav1.ListOptions{})
		return err
	})
	next := checktest.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: "+namespace+", name: operator}, "+
		"spec: {template: {spec: {serviceAccountName: boss}}}}")
	l.expect(lister.run(check.Input{}, next), "warn unchecked:missing-reference", "warn unchecked:refused-pods",
		"warn permissions:ServiceAccount/"+namespace+"/boss:default")
}

func TestConcurrentChecksShareEachRead(t *testing.T) {
	t.Parallel()
	proxy := sandboxtest.NewProxy(t, shared.Get(t).Config, nil)
	client := newWidgetLab(t, "once").as(proxy.Config).client
	apis, err := client.APIs(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	existing, knownMissing := kube.NamespaceID("default"), kube.NamespaceID("kube-system")
	reader := live.NewReader(client, apis, map[kube.ID]*kube.Object{knownMissing: nil})
	discovery := len(proxy.Requests())
	var checks sync.WaitGroup
	for range 8 {
		checks.Go(func() {
			if o, err := reader.Get(t.Context(), existing); o == nil {
				t.Errorf("got no %s: %v", existing, err)
			}
			if o, err := reader.Get(t.Context(), knownMissing); o != nil || err != nil {
				t.Errorf("got %v, %v for an object that the caller knows to be missing", o, err)
			}
			classes := schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
			if listed, err := reader.List(t.Context(), classes); len(listed) == 0 {
				t.Errorf("got no built-in priority class: %v", err)
			}
		})
	}
	checks.Wait()
	if sent := proxy.Requests()[discovery:]; len(sent) != 2 {
		t.Errorf("sent %v, want one get and one list", sent)
	}
}
