package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// These are the reasons for which the server cannot answer.
const (
	mayNotRead  = "you may not read it"
	mayNotWrite = "a dry run needs the permission to write, which you lack"
	needsOther  = "it needs an object that does not exist yet"
	newSchema   = "its CRD changes in the same upgrade, so it was validated against the new schema alone"
)

// objectWrite is Helm's write of one templated object.
type objectWrite struct {
	*predictor
	at kube.Address
	// base is the object in the stored manifest. It is nil if the object is new to the release, or the record unknown.
	base *kube.Object
	// current is the live object, or nil.
	current *kube.Object
	// next is the templated object with the release's marks.
	next *kube.Object
}

// write predicts the creation or the update of a templated object.
func (p *predictor) write(ctx context.Context, o *kube.Object) (outcome, error) {
	id, gvk := kube.IDOf(o), o.GroupVersionKind()
	live, readable := p.live[id]
	switch fault := plan.SecretFault(o); {
	case fault != "":
		return outcome{findings: []check.Finding{rejected(id, fault)}}, nil
	case !readable:
		return outcome{unchecked: mayNotRead}, nil
	case !p.APIs.Serves(gvk) && p.Past.New:
		return outcome{unchecked: needsOther}, nil
	case !p.APIs.Serves(gvk): // unservedKinds reports it.
		return outcome{}, nil
	}
	w := objectWrite{predictor: p, current: live, next: p.Release.WithHelmMarks(o)}
	w.at, _ = p.APIs.Locate(id, gvk.Version)
	if p.Past.Current != nil {
		w.base = p.stored[id]
	}
	switch {
	case live == nil:
		return w.create(ctx)
	case w.isForeign():
		return outcome{findings: []check.Finding{w.ownershipError()}}, nil
	}
	return w.update(ctx)
}

// isForeign reports whether Helm refuses to take over the live object. Helm looks at the marks only if the stored
// manifest lacks the object at this API version.
func (w objectWrite) isForeign() bool {
	recorded := w.base != nil && w.base.GetAPIVersion() == w.next.GetAPIVersion()
	marked := w.Release.HasHelmMarks(w.current) && w.current.GetLabels()["app.kubernetes.io/managed-by"] == owner.Helm
	return !recorded && !marked && !w.TakeOwnership
}

func (w objectWrite) create(ctx context.Context) (outcome, error) {
	request := createRequest(w.next)
	if w.AppliesServerSide() {
		request = applyRequest(w.next, w.ForceConflicts)
	}
	o, _, err := w.send(ctx, request, nil)
	if w.base != nil && w.at.Type() != kube.Job { // A finished Job may have deleted itself.
		o.findings = append(o.findings, revertedEdits(w.at.ID, []string{"the object was deleted, and comes back"}))
	}
	return o, err
}

func (w objectWrite) update(ctx context.Context) (outcome, error) {
	serverSide := w.AppliesServerSide()
	// Helm compares an object that it takes over with itself, so it removes nothing from it.
	local, err := newPatch(cmp.Or(w.base, w.next), w.current, w.next, serverSide || w.Past.Current == nil)
	request := local.request
	switch {
	case serverSide:
		request = applyRequest(w.next, w.ForceConflicts)
	case w.ForceReplace:
		request, local.result = replaceRequest(w.next, w.current), w.next
	case err != nil:
		return outcome{findings: []check.Finding{rejected(w.at.ID, "no patch can be made: "+err.Error())}}, nil
	case local.empty():
		return outcome{}, nil
	}
	o, result, err := w.send(ctx, request, w.afterHandover(local))
	switch {
	case err != nil || check.Blocked(o.findings):
	case result != nil:
		o.findings = append(o.findings, w.editFindings(result, true)...)
	case local.empty() && serverSide:
		o.unchecked = "" // Nothing changes, so there is nothing to refuse.
	case local.result != nil:
		o.findings = append(o.findings, w.editFindings(local.result, false)...)
	}
	return o, err
}

// afterHandover returns the request that stands in for the first server-side apply of a release, or nil for any other
// write. Before that apply, Helm moves its client-side fields to its Apply entry. A dry run cannot do both, and would
// keep the fields that the chart drops, but the client-side patch has the same effect.
func (w objectWrite) afterHandover(local patch) *cluster.ForeignWrite {
	if !w.AppliesServerSide() || w.Past.Current == nil || w.Past.Current.ServerSide() || local.result == nil {
		return nil
	}
	local.request.Strict = true
	return &local.request
}

// send makes the dry run. The object that it returns is nil unless the server accepted the write. If instead is set,
// request only serves to find the conflicts with managers other than Helm, and instead decides the rest.
func (w objectWrite) send(
	ctx context.Context, request cluster.ForeignWrite, instead *cluster.ForeignWrite,
) (outcome, *kube.Object, error) {
	result, warnings, err := w.cluster.DryRunForeign(ctx, w.at, request)
	if fields := conflictsIn(err, instead != nil); len(fields) > 0 {
		return outcome{findings: []check.Finding{conflict(w.at.ID, fields)}}, nil, nil
	}
	if instead != nil && !cluster.Malformed(err) {
		result, warnings, err = w.cluster.DryRunForeign(ctx, w.at, *instead)
	}
	unknown := slices.DeleteFunc(warnings, func(text string) bool { return !strings.HasPrefix(text, "unknown field") })
	if definition := w.changedDefinition(); definition != nil {
		return w.underNewSchema(ctx, definition, result, err == nil && len(unknown) == 0)
	}
	if err != nil {
		verbs := map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch"}
		needed := []string{verbs[request.Method]}
		if w.current == nil {
			needed = append(needed, "create")
		}
		o, err := w.interpret(ctx, w.at, err, needed...)
		return o, nil, err
	}
	if len(unknown) > 0 {
		return outcome{findings: []check.Finding{unknownFields(w.at.ID, unknown)}}, result, nil
	}
	return outcome{}, result, nil
}

// changedDefinition returns the object's CRD if Helm changes its versions before it writes the object.
func (w objectWrite) changedDefinition() *crd.Definition {
	next := kube.Definitions(w.Templates)[w.at.GroupKind()]
	if next == nil {
		return nil
	}
	if live := w.live[kube.IDOf(next)]; live == nil || reflect.DeepEqual(kube.Versions(live), kube.Versions(next)) {
		return nil
	}
	definition, _ := crd.ParseFor(w.APIs.Kubernetes, next) // The dry run of the CRD itself reports an error.
	return definition
}

// underNewSchema judges a custom resource by the CRD that Helm writes first, because the server still has the old one.
func (w objectWrite) underNewSchema(
	ctx context.Context, definition *crd.Definition, result *kube.Object, accepted bool,
) (outcome, *kube.Object, error) {
	sent := w.next.DeepCopy()
	if version := definition.Version(w.at.Version); version != nil && !w.AppliesServerSide() {
		sent.Object = version.Pruned(sent.Object) // A client-side write loses unknown fields, and does not fail.
	}
	var reasons []string
	for _, problem := range definition.Refusals(ctx, sent) {
		reasons = append(reasons, problem.String())
	}
	switch {
	case len(reasons) > 0:
		why := "the chart's own CRD refuses it: " + strings.Join(text.Shorten(reasons, 5), "; ")
		return outcome{findings: []check.Finding{rejected(w.at.ID, why)}}, nil, nil
	case !accepted:
		return outcome{unchecked: newSchema}, nil, nil
	}
	return outcome{}, result, nil
}

// remove predicts what happens to an object that has left the templates.
func (p *predictor) remove(ctx context.Context, stored *kube.Object) (outcome, error) {
	id := kube.IDOf(stored)
	live, readable := p.live[id]
	// Helm reads the policy from the live object. The stored one is the best guess if that may not be read.
	keep := cmp.Or(live, stored).GetAnnotations()["helm.sh/resource-policy"] == "keep"
	switch {
	case !readable:
		return outcome{deleted: !keep, kept: keep, unchecked: mayNotRead}, nil
	case live == nil || keep:
		return outcome{kept: live != nil}, nil
	}
	at, _ := p.APIs.Locate(id, stored.GroupVersionKind().Version)
	var o outcome
	err := p.cluster.DryRun().Delete(ctx, at, metav1.Preconditions{})
	if apierrors.IsNotFound(err) {
		return o, nil
	} else if err != nil {
		o, err = p.interpret(ctx, at, err, "delete")
	}
	o.deleted = true
	return o, err
}

// interpret turns the failure of a dry run into an outcome. verbs are the permissions that the request needs. It
// returns an error only if the failure says nothing about the write, as when the network is down.
func (p *predictor) interpret(ctx context.Context, at kube.Address, failure error, verbs ...string) (outcome, error) {
	if cluster.Transient(failure) || !errors.As(failure, new(*apierrors.StatusError)) {
		return outcome{}, fmt.Errorf("%s: dry run: %s", at.ID, plan.Refusal(at.ID, failure))
	}
	if apierrors.IsForbidden(failure) {
		var needed []cluster.Permission
		for _, verb := range verbs {
			needed = append(needed, cluster.Permission{Verb: verb, At: at})
		}
		if lacking, err := p.cluster.MissingPermissions(ctx, needed...); lacking != nil || err != nil {
			return outcome{unchecked: mayNotWrite}, err
		}
	}
	switch {
	case strings.Contains(failure.Error(), "does not support dry run"):
		return outcome{unchecked: "a webhook does not support it"}, nil
	case p.awaitsNewObject(at.ID, failure):
		return outcome{unchecked: needsOther}, nil
	}
	return outcome{findings: []check.Finding{rejected(at.ID, refusal(at.ID, failure))}}, nil
}

// awaitsNewObject reports whether a dry run failed for lack of something that Helm creates, such as a namespace.
func (p *predictor) awaitsNewObject(id kube.ID, failure error) bool {
	missing := func(name string) bool { return strings.Contains(failure.Error(), fmt.Sprintf("%q not found", name)) }
	for _, o := range slices.Concat(p.Templates, p.Hooks) {
		if other := kube.IDOf(o); other != id && p.live[other] == nil && missing(other.Name) {
			return true
		}
	}
	return p.Past.New && p.CreateNamespace && missing(p.Release.Namespace)
}
