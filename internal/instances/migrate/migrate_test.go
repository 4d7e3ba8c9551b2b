package migrate_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/migration"
)

func statusVersion(o *kube.Object) string {
	return kube.Field[string](o.Object, "status", "version")
}

func TestMigrateTouchesOnlyWhatIsDueAndCarriesOnPastFailures(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	owned := l.widget("owned", "1.0.0", "colour: red")
	migration.SetOwner(owned, "", "shop.operator")
	l.create(owned, l.widget("broken", "1.0.0", "legacy: true"), l.widget("current", "2.0.0", ""), l.widget("due", "1.0.0", "colour: {red: null}"),
		l.widget("held", "1.0.0", "upgradeStrategy: None"), l.widget("newer", "3.0.0", ""), l.widget("unknown", "", "colour: red"))

	items := l.migrate()
	equal(t, "outcomes", "broken:failed current:unchanged due:written held:skipped newer:skipped owned:skipped unknown:skipped", outcomes(items))
	contains(t, items.Err(), "/broken: step 2.0.0: legacy is gone")
	equal(t, "spec", data("color: {red: null}"), l.get("due").Object["spec"])
	equal(t, "status.version", "2.0.0", statusVersion(l.get("due")))
	equal(t, "writes", 2, len(l.proxy.Writes()))

	l.migration.Target.Owner, l.migration.Target.Unversioned = "shop.operator", "1.0.0"
	equal(t, "outcomes", "broken:failed current:unchanged due:unchanged held:skipped newer:skipped owned:written unknown:written", outcomes(l.migrate()))
}

func TestMigratePagesAndWritesTwicePerInstance(t *testing.T) {
	t.Parallel()
	const n = 120 // More than the first page.
	l := newLab(t, withStatus)
	l.createMany(n)
	var last [2]int
	l.Progress = func(done, total int) { last = [2]int{done, total} }
	equal(t, "written", n, l.migrate().Count(migrate.Written))
	equal(t, "progress", [2]int{n, n}, last)
	equal(t, "writes", 2*n, len(l.proxy.Writes()))
	if reads := len(l.proxy.Requests()) - 2*n; reads < 2 || reads > 5 {
		t.Errorf("got %d reads, want a few pages and none for a single instance", reads)
	}
	equal(t, "unchanged in a second run", n, l.migrate().Count(migrate.Unchanged))
	equal(t, "writes after a second run", 2*n, len(l.proxy.Writes()))
}

func TestOneWriteIsEnoughWithoutAStatusSubresource(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{
		"schema: {openAPIV3Schema: " + open + "}": "2.0.0",
		"subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {spec: " + open + ", status: {type: object}}}}": "",
	} {
		l := newLab(t, version)
		l.createMany(1)
		items := l.migrate()
		equal(t, "outcomes", "w0:written", outcomes(items))
		equal(t, "warnings", 0, len(items[0].Warnings))
		equal(t, "status.version", want, statusVersion(l.get("w0")))
		equal(t, "writes", 1, len(l.proxy.Writes()))
	}
}

func TestAChangeAfterThePlanIsRespected(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(3)
	plan := l.plan()
	l.patch("w0", `{"spec": {"colour": "blue"}}`)
	l.patch("w1", `{"spec": {"managementState": "unmanaged"}}`)
	l.sandbox.Kubectl(t, "-n", l.Namespace, "delete", "widgets."+l.group, "w2")
	equal(t, "outcomes", "w0:written w1:skipped w2:skipped", outcomes(l.Migrate(t.Context(), l.migration, plan)))
	equal(t, "edited", data("{color: blue, size: 3}"), l.get("w0").Object["spec"])
	equal(t, "unmanaged", data("{colour: red, size: 3, managementState: unmanaged}"), l.get("w1").Object["spec"])
}

func TestAnInstanceThatKeepsChangingFailsAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(2)
	config := rest.CopyConfig(l.sandbox.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return rival{next, l} })
	l.Client = must(cluster.New(config))
	items := l.migrate()
	equal(t, "outcomes", "w0:failed w1:written", outcomes(items))
	contains(t, items.Err(), "has been modified")
}

// rival changes w0 just before each write of it.
type rival struct {
	next http.RoundTripper
	lab  *lab
}

func (r rival) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, "/w0") {
		o := r.lab.get("w0")
		o.SetLabels(map[string]string{"seen": o.GetResourceVersion()})
		must(r.lab.widgets().Update(request.Context(), o, metav1.UpdateOptions{}))
	}
	return r.next.RoundTrip(request)
}

func TestAStatusThatMovedOnIsNotStampedDown(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(1)
	l.proxy.Reset(sandboxtest.AtWrite(2, sandboxtest.First(func() { l.patch("w0", `{"status": {"version": "3.0.0"}}`, "--subresource=status") })))
	equal(t, "outcomes", "w0:written", outcomes(l.migrate()))
	equal(t, "status.version", "3.0.0", statusVersion(l.get("w0")))
}

func TestARunKilledBetweenItsWritesIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(1)
	l.patch("w0", `{"status": {"version": "1.0.0"}}`, "--subresource=status")
	ctx, kill := context.WithCancel(t.Context())
	l.proxy.Reset(sandboxtest.AtWrite(1, sandboxtest.CutAfter()))
	plan, cut := l.plan(), l.proxy.Cut()
	var run sync.WaitGroup
	run.Go(func() { defer kill(); l.Migrate(ctx, l.migration, plan) })
	select {
	case <-cut:
	case <-ctx.Done():
		t.Error("the run ended without being cut off")
	}
	kill()
	run.Wait()
	l.proxy.Reset(nil)
	l.patch("w0", `{"spec": {"colour": "a step that ran again would move this"}}`)

	equal(t, "outcomes", "w0:written", outcomes(l.migrate()))
	equal(t, "spec", data("{color: red, size: 3, colour: a step that ran again would move this}"), l.get("w0").Object["spec"])
	equal(t, "status.version", "2.0.0", statusVersion(l.get("w0")))
	equal(t, "writes", 1, len(l.proxy.Writes()))
}

func TestAFieldThatTheSchemaLacksIsNeverPruned(t *testing.T) {
	t.Parallel()
	l := newLab(t, "schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}}}}}}")
	l.create(l.widget("w0", "1.0.0", "colour: red"))
	contains(t, l.migrate().Err(), `unknown field "spec.color"`)
	equal(t, "spec", data("colour: red"), l.get("w0").Object["spec"])

	l.Settle = time.Minute
	l.proxy.Reset(sandboxtest.AtWrite(2, sandboxtest.First(func() { l.define(withStatus) })))
	equal(t, "outcomes once the CRD has the field", "w0:written", outcomes(l.migrate()))
	equal(t, "spec", data("color: red"), l.get("w0").Object["spec"])
}

func TestAnOverloadedServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(1)
	l.proxy.Reset(sandboxtest.AtWrite(1, sandboxtest.Answer(http.StatusServiceUnavailable)))
	equal(t, "outcomes", "w0:written", outcomes(l.migrate()))
}

func TestAMovedFieldGoesToItsFormerManager(t *testing.T) {
	t.Parallel()
	l := newLab(t, strings.Replace(withStatus, "spec: "+open, `spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {ports: {
		type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name],
		properties: {name: {type: string}, num: {type: integer}, number: {type: integer}}}}}}`, 1))
	l.migration.Target.Unversioned = "1.0.0"
	apply := func(name, spec string) {
		if _, err := l.widgets().Apply(t.Context(), name, l.widget(name, "", spec), metav1.ApplyOptions{FieldManager: "gitops"}); err != nil {
			t.Fatal(err)
		}
	}
	apply("full", "colour: red, ports: [{name: a, num: 1}, {name: b, num: 2}]")
	apply("only", "colour: {hue: red}")
	equal(t, "outcomes", "full:written only:written", outcomes(l.migrate()))

	apply("full", "color: blue, ports: [{name: a}, {name: b, number: 3}]")
	apply("only", "color: {hue: blue}")
	equal(t, "spec", data("{color: blue, ports: [{name: a}, {name: b, number: 3}]}"), l.get("full").Object["spec"])
	equal(t, "version", "2.0.0", l.get("full").GetAnnotations()[migration.VersionAnnotation])
	equal(t, "status.version", "2.0.0", statusVersion(l.get("full")))
}

func TestAdopt(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	for name, owner := range map[string]string{"mine": "new.op", "orphan": "old.op", "other": "third.op", "raced": "old.op"} {
		o := l.widget(name, "", "")
		migration.SetOwner(o, "", owner)
		l.create(o)
	}
	adopt := func(a migrate.Adoption, meanwhile func()) string {
		plan := must(l.PlanAdoption(t.Context(), a))
		meanwhile()
		return outcomes(l.Adopt(t.Context(), a, plan))
	}
	equal(t, "outcomes", "mine:unchanged orphan:written other:skipped raced:written", adopt(migrate.Adoption{Owner: "new.op", From: "old.op"}, func() {}))
	equal(t, "labels", map[string]string{migration.OwnerLabel: "new.op", "app.kubernetes.io/managed-by": "new.op"}, l.get("orphan").GetLabels())
	equal(t, "outcomes", "mine:written orphan:written other:written raced:skipped", adopt(migrate.Adoption{Owner: "last.op"}, func() {
		l.patch("raced", `{"metadata": {"labels": {"opgrade.dev/owner": "rival.op"}}}`)
	}))
}

func TestFind(t *testing.T) {
	t.Parallel()
	l, other := newLab(t, withStatus), newLab(t, withStatus)
	for _, name := range []string{"Widget." + l.group, "wd." + l.group, "widgets.v1." + l.group} {
		equal(t, name, l.Kind.GroupVersionResource, must(migrate.Find(t.Context(), other.admin, name)).GroupVersionResource)
	}
	for name, want := range map[string]string{"widgets": "add the group", "gizmos": "has no resource", "pods": "not a custom resource"} {
		_, err := migrate.Find(t.Context(), l.admin, name)
		contains(t, err, want)
	}
}

func TestKindOfPrefersTheStoredVersion(t *testing.T) {
	crd := &kube.Object{Object: data("spec: {versions: [{name: v3}, {name: v2, served: true}, {name: v1, served: true, storage: true}]}")}
	equal(t, "by default", "v1", must(migrate.KindOf(crd, "")).Version)
	equal(t, "by name", "v2", must(migrate.KindOf(crd, "v2")).Version)
	_, err := migrate.KindOf(crd, "v3")
	contains(t, err, "serves no version v3")
}

func TestPermissionsInOneNamespaceAreEnough(t *testing.T) {
	t.Parallel()
	l := newLab(t, withStatus)
	l.createMany(1)
	l.sandbox.Kubectl(t, "-n", l.Namespace, "create", "role", "team", "--verb=get,list,update", "--resource=widgets."+l.group)
	l.sandbox.Kubectl(t, "-n", l.Namespace, "create", "rolebinding", "team", "--role=team", "--user=team")
	config := rest.CopyConfig(l.sandbox.Config)
	config.Impersonate.UserName = "team"
	l.Client = must(cluster.New(config))
	l.Kind = must(migrate.Find(t.Context(), l.Client, "widgets."+l.group))
	sandboxtest.Eventually(t, func() error { _, err := l.List(t.Context()); return err })
	items := l.migrate()
	equal(t, "outcomes", "w0:written", outcomes(items))
	contains(t, items[0].Warnings, "status.version was not updated")
}

func TestAStatusThatOnlyTheOperatorCanStartDrawsNoWarning(t *testing.T) {
	t.Parallel()
	l := newLab(t, "subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {spec: "+open+
		", status: {type: object, required: [phase], properties: {phase: {type: string}, version: {type: string}}}}}}")
	l.createMany(1)
	items := l.migrate()
	equal(t, "outcomes", "w0:written", outcomes(items))
	equal(t, "warnings", []string(nil), items[0].Warnings)
}
