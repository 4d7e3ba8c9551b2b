package installplan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// ErrChanged means that an InstallPlan has changed since it was read, so it must be read and checked again.
var ErrChanged = errors.New("the InstallPlan has changed since it was read")

// content is what a waiting InstallPlan would install.
type content struct {
	plan    *olm.InstallPlan
	bundles []*contentBundle
	// digest is a hash of the InstallPlan's UID, its steps, and the objects that the steps refer to.
	digest string
}

// contentBundle is the part of an InstallPlan that installs one CSV.
type contentBundle struct {
	name string
	csv  *kube.Object
	// objects are the CRDs, roles and bindings that the bundle ships.
	objects    []*kube.Object
	properties properties
	// kinds are the kinds of the bundle's other objects. OLM can only create those objects if the cluster serves the
	// kinds.
	kinds []schema.GroupVersionKind
	// others are the Services, Secrets and similar objects that the bundle ships and that its pods may refer to.
	others []kube.ID
	// subscribes is true if the InstallPlan creates the bundle's Subscription, as it does for a dependency.
	subscribes bool
	// unreadable is the error that left csv or objects incomplete, if any.
	unreadable error
}

// read fetches the InstallPlan and its bundles from the API server. It returns ErrChanged if the InstallPlan no longer
// waits for approval.
func read(ctx context.Context, client *cluster.Client, known *olm.InstallPlan) (*content, error) {
	live, err := client.Get(ctx, planAddress(known))
	if err != nil {
		return nil, err
	}
	if live == nil || live.GetUID() != known.UID {
		return nil, ErrChanged
	}
	plan, err := kube.As[olm.InstallPlan](live)
	if err != nil {
		return nil, err
	}
	if plan.Spec.Approved || plan.Status.Phase != olm.InstallPlanPhaseRequiresApproval || len(plan.Status.Plan) == 0 {
		return nil, ErrChanged
	}
	c := &content{plan: plan}
	hash := sha256.New()
	encoder := json.NewEncoder(hash) // The values came from JSON, so encoding cannot fail.
	_ = encoder.Encode([]any{plan.UID, plan.Spec.ClusterServiceVersionNames, plan.Status.Plan})
	for _, name := range csvNames(plan) {
		b := readBundle(ctx, &unpacker{client: client}, plan, name)
		_ = encoder.Encode([]any{b.csv, b.objects})
		c.bundles = append(c.bundles, b)
	}
	c.digest = hex.EncodeToString(hash.Sum(nil))[:32]
	return c, ctx.Err()
}

func planAddress(plan *olm.InstallPlan) kube.Address {
	return address(olm.InstallPlanKind, "installplans", plan.Namespace, plan.Name)
}

// csvNames returns the CSVs that an InstallPlan installs. It reads the steps as well as the spec, because OLM executes
// the steps even if the spec disagrees.
func csvNames(plan *olm.InstallPlan) []string {
	var names []string
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range plan.Spec.ClusterServiceVersionNames {
		add(name)
	}
	for _, step := range plan.Status.Plan {
		add(step.Resolving)
	}
	return names
}

// readBundle collects the objects and properties that an InstallPlan has for the named CSV.
func readBundle(ctx context.Context, unpacked *unpacker, plan *olm.InstallPlan, name string) *contentBundle {
	b := &contentBundle{name: name}
	for _, lookup := range plan.Status.BundleLookups {
		if lookup.Identifier == name {
			b.properties.add(lookup.Properties)
		}
	}
	for _, step := range plan.Status.Plan {
		if step.Resolving == name {
			b.unreadable = cmp.Or(b.unreadable, b.addStep(ctx, unpacked, step.Resource))
			b.others = append(b.others, referable(step.Resource, plan.Namespace)...)
		}
	}
	if b.csv == nil {
		b.unreadable = cmp.Or(b.unreadable, errors.New("the plan has no step for the CSV"))
	} else {
		b.properties.addCSV(b.csv)
	}
	return b
}

// referable returns the ID of the object that a step creates, if pods or webhooks can refer to objects of its kind.
func referable(step olm.StepResource, namespace string) []kube.ID {
	switch kind := strings.TrimPrefix(step.Kind, "Bundle"); kind { // OLM calls a bundle's Secret a BundleSecret.
	case "Secret", "ServiceAccount", "Service", "ConfigMap":
		return []kube.ID{{Kind: kind, Namespace: namespace, Name: step.Name}}
	case "PriorityClass":
		return []kube.ID{{Group: step.Group, Kind: kind, Name: step.Name}}
	}
	return nil
}

// addStep records what the checks need from one step of the InstallPlan.
func (b *contentBundle) addStep(ctx context.Context, unpacked *unpacker, step olm.StepResource) error {
	var rbac bool
	switch step.Kind {
	case olm.ClusterServiceVersionKind, "CustomResourceDefinition":
	case "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding":
		rbac = true
	case olm.SubscriptionKind:
		b.subscribes = true
		return nil
	case "BundleSecret", "Secret", "ServiceAccount", "Service", "ConfigMap":
		// OLM ignores the apiVersion of these kinds, so there is no need to check that it is served.
		return nil
	default:
		b.kinds = append(b.kinds, schema.GroupVersionKind{Group: step.Group, Version: step.Version, Kind: step.Kind})
		return nil
	}
	o, err := b.manifest(ctx, unpacked, step)
	switch {
	case err != nil:
		return err
	case rbac && (o == nil || strings.HasPrefix(step.Name, b.name+"-") && o.GetLabels()[owner.OLMOwnerLabel] != ""):
		// OLM generates these roles and bindings from the CSV, under names that change with every version. The
		// permissions check reads the CSV instead.
	case o == nil:
		return fmt.Errorf("the unpacked bundle lacks %s/%s", step.Kind, step.Name)
	case step.Kind == olm.ClusterServiceVersionKind:
		b.csv = o
	default:
		b.objects = append(b.objects, o)
	}
	return nil
}

// manifest returns the object that a step creates, or nil if the step refers to an unpacked bundle that lacks it.
func (b *contentBundle) manifest(ctx context.Context, unpacked *unpacker, step olm.StepResource) (*kube.Object, error) {
	if ref, ok := parseReference(step.Manifest); ok {
		b.properties.add(ref.Properties)
		return unpacked.find(ctx, ref, step)
	}
	o, err := firstObject(step.Kind+"/"+step.Name, strings.NewReader(step.Manifest))
	if err != nil {
		return nil, err
	}
	if o.GetKind() == "" { // OLM omits the kind from the objects that it generates.
		o.SetGroupVersionKind(schema.GroupVersionKind{Group: step.Group, Version: step.Version, Kind: step.Kind})
	}
	return o, nil
}
