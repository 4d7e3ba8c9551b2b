package predict

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Drift is how the live objects of a Helm release differ from its record, in the ways that matter to any upgrade.
type Drift struct {
	// Edits has a finding for each object whose edits the next `helm upgrade` would revert, or fail on.
	Edits []check.Finding
	// StaleCRDs has a finding for each CRD that is missing, or older than its form in the chart's crds/ folder.
	StaleCRDs []check.Finding
	// Unread lists the objects that the user may not read.
	Unread []kube.ID
}

// Installed is a Helm release together with its live objects.
type Installed struct{ predictor *predictor }

// ReadInstalled reads the live objects of a release. crds are the objects in its chart's crds/ folder. listed returns a
// live object that the caller has read already, or nil.
func ReadInstalled(
	ctx context.Context, client *cluster.Client, apis kube.APIs, past Past, crds []*kube.Object,
	listed func(kube.ID) *kube.Object,
) (Installed, error) {
	p := &predictor{cluster: client, stored: kube.Index(past.Stored)}
	p.Release, p.Past, p.APIs, p.Templates = past.Current.Owner(), past, apis, past.Stored
	p.CRDs = slices.DeleteFunc(slices.Clone(crds), func(o *kube.Object) bool {
		return !kube.IsCRD(o) || p.stored[kube.IDOf(o)] != nil
	})
	known := map[kube.ID]*kube.Object{}
	var missing []*kube.Object
	for _, o := range slices.Concat(p.Templates, p.CRDs) {
		if live := listed(kube.IDOf(o)); live != nil && live.GetAPIVersion() == o.GetAPIVersion() {
			known[kube.IDOf(o)] = live
		} else {
			missing = append(missing, o)
		}
	}
	if err := p.readLive(ctx, missing); err != nil {
		return Installed{}, err
	}
	maps.Copy(p.live, known)
	return Installed{predictor: p}, nil
}

// Drift predicts an upgrade to the chart and the values that are already installed. Unlike Predict, it sends no dry
// runs, and goes by the field managers.
func (in Installed) Drift() Drift {
	p := in.predictor
	var drift Drift
	for _, o := range slices.Concat(p.Templates, p.CRDs) {
		if _, readable := p.live[kube.IDOf(o)]; !readable {
			drift.Unread = append(drift.Unread, kube.IDOf(o))
		}
	}
	for _, o := range p.Templates {
		drift.Edits = append(drift.Edits, p.editsAtRisk(o)...)
	}
	shipped := kube.Index(p.CRDs)
	drift.StaleCRDs = slices.DeleteFunc(p.staleCRDs(nil), func(f check.Finding) bool {
		return isAhead(p.live[f.Objects[0]], shipped[f.Objects[0]])
	})
	return drift
}

// editsAtRisk reports the edits that are lost if Helm writes an object of the stored manifest again.
func (p *predictor) editsAtRisk(stored *kube.Object) []check.Finding {
	id := kube.IDOf(stored)
	live, readable := p.live[id]
	at, served := p.APIs.Locate(id, stored.GroupVersionKind().Version)
	switch {
	case !readable || !served || at.Version != stored.GroupVersionKind().Version:
		return nil
	case live == nil && (id.Type() == kube.Job || len(p.Past.Attempts) > 0):
		return nil // A finished Job may have deleted itself, and an unfinished upgrade may have pruned the object.
	case live == nil:
		return []check.Finding{revertedEdits(id, []string{"the object was deleted, and comes back"})}
	}
	w := objectWrite{predictor: p, at: at, base: stored, current: live, next: p.Release.WithHelmMarks(stored)}
	shipped := normalised(w.next)
	if plainlyUnedited(shipped, live) {
		return nil
	}
	differences := merge.Merge(merge.Input{Base: shipped, Live: live, New: shipped}).Edits
	edited := merge.Paths(slices.DeleteFunc(differences, madeByServer))
	if len(edited) == 0 {
		return nil
	}
	local, err := newPatch(stored, live, w.next, p.AppliesServerSide())
	if err != nil || local.empty() { // Without a patch, Helm reverts nothing.
		return nil
	}
	var findings []check.Finding
	for _, f := range w.editFindings(local.result, false) {
		f.Details = slices.DeleteFunc(f.Details, func(detail string) bool { // Each detail starts with its field's path.
			return !slices.ContainsFunc(edited, func(path string) bool { return strings.HasPrefix(detail, path) })
		})
		if (f.Check == check.HelmEdit || f.Check == check.Conflict) && len(f.Details) > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}

// madeByServer reports whether the API server made a difference, and would make it again after Helm's write. The
// server leaves out a zero value, and a value that it fills in belongs to whoever wrote the object.
func madeByServer(e merge.Edit) bool {
	if e.Live == nil {
		return e.Base == nil || reflect.ValueOf(e.Base).IsZero()
	}
	return !slices.ContainsFunc(e.Managers, isOtherThanHelm)
}

func isOtherThanHelm(manager string) bool {
	tool, _ := owner.ToolOf(manager)
	return tool != owner.Helm && manager != "helm-controller"
}

// plainlyUnedited reports whether a live object has every shipped value, and only Helm has written more than its
// status. That is true of most objects, and takes a fraction of a merge's time to find out.
func plainlyUnedited(shipped, live *kube.Object) bool {
	for _, entry := range kube.Maps(live.Object, "metadata", "managedFields") {
		if entry["subresource"] != "status" && isOtherThanHelm(kube.Field[string](entry, "manager")) {
			return false
		}
	}
	return hasAll(live.Object, shipped.Object)
}

// hasAll reports whether live equals shipped, except that its maps may have more keys.
func hasAll(live, shipped any) bool {
	switch shipped := shipped.(type) {
	case map[string]any:
		fields, isMap := live.(map[string]any)
		for name, value := range shipped {
			if !hasAll(fields[name], value) {
				return false
			}
		}
		return isMap
	case []any:
		items, isList := live.([]any)
		return isList && slices.EqualFunc(items, shipped, hasAll)
	default:
		return live == shipped || isStoredQuantity(live, shipped)
	}
}

// isStoredQuantity reports whether live is the form in which the server stores a quantity, such as 500m for 0.5.
func isStoredQuantity(live, shipped any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(shipped))
	return err == nil && live == quantity.String()
}

// isAhead reports whether a live CRD seems newer than a chart's: it has a version or a field that the chart's lacks,
// and lacks none itself. That is the state between applying a new chart's CRDs and upgrading the release.
func isAhead(live, shipped *kube.Object) bool {
	if live == nil {
		return false
	}
	has, liveErr := crd.Parse(live)
	ships, shippedErr := crd.Parse(shipped)
	return liveErr == nil && shippedErr == nil && adds(ships, has) && !adds(has, ships)
}

// adds reports whether after has a version or a field that before lacks.
func adds(before, after *crd.Definition) bool {
	return slices.ContainsFunc(after.Versions, func(v *crd.Version) bool { return before.Version(v.Name) == nil }) ||
		slices.ContainsFunc(crd.Changes(before, after), func(c crd.Change) bool { return c.Kind == crd.Added })
}
