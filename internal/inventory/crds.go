package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/text"
)

// shownDetails is how many lines of details a risk has at most.
const shownDetails = 5

// examineCRDs counts an operator's instances, and finds the risks that concern its CRDs.
func (s *survey) examineCRDs(ctx context.Context, o *subject) {
	o.CRDs, o.countErrs = make([]Definition, len(o.crds)), make([]error, len(o.crds))
	down, unknown := make([]string, len(o.crds)), make([]error, len(o.crds))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel / 2)
	for i, crd := range o.crds {
		group.Go(func() error {
			o.CRDs[i] = Definition{Name: crd.GetName(), OldStoredVersions: oldStoredVersions(crd)}
			o.CRDs[i].Instances, o.countErrs[i] = s.count(ctx, crd, kube.StorageVersion(crd))
			down[i], unknown[i] = s.whyConversionFails(ctx, crd, o.CRDs[i].Instances, o.countErrs[i])
			return nil
		})
	}
	_ = group.Wait() // Each error is kept with its CRD.
	for i, crd := range o.CRDs {
		if len(crd.OldStoredVersions) > 0 {
			o.Risks = append(o.Risks, Risk{
				Kind: OldStoredVersion,
				Message: fmt.Sprintf("%s may still be stored as %s",
					crd.Name, strings.Join(crd.OldStoredVersions, ", ")),
				Fix: "before a release drops that version, " +
					"run `opgrade instances migrate-storage " + crd.Name + "`",
			})
		}
		if down[i] != "" {
			o.Risks = append(o.Risks, Risk{
				Kind: ConversionWebhook, Message: "the conversion webhook of " + crd.Name + " does not answer",
				Details: []string{down[i]}, Fix: "bring the webhook back; until then, instances cannot be converted",
			})
		} else if unknown[i] != nil {
			o.unchecked("whether the conversion webhook of %s answers: %v", crd.Name, unknown[i])
		}
	}
	o.Instances = sum(o.CRDs)
	s.findOrphans(o)
}

// oldStoredVersions returns the versions in a CRD's status.storedVersions other than its storage version.
func oldStoredVersions(crd *kube.Object) []string {
	var old []string
	for _, stored := range kube.Field[[]any](crd.Object, "status", "storedVersions") {
		if name, _ := stored.(string); name != kube.StorageVersion(crd) {
			old = append(old, name)
		}
	}
	return old
}

// count counts a CRD's instances at a version, or at another if that one is not served. It returns nil if none is.
func (s *survey) count(ctx context.Context, crd *kube.Object, version string) (*int, error) {
	kind := kube.DefinedKind(crd)
	at, served := s.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, version)
	if !served {
		return nil, nil
	}
	count, err := s.client.Count(ctx,
		schema.GroupVersionResource{Group: at.Group, Version: at.Version, Resource: at.Resource})
	if err != nil {
		return nil, err
	}
	return &count, nil
}

func sum(definitions []Definition) *int {
	total := 0
	for _, d := range definitions {
		if d.Instances == nil {
			return nil
		}
		total += *d.Instances
	}
	return &total
}

// whyConversionFails returns why a CRD's conversion webhook does not work, or "". It returns an error if it cannot
// tell. instances and countErr are the results of counting the instances at the storage version.
func (s *survey) whyConversionFails(
	ctx context.Context, crd *kube.Object, instances *int, countErr error,
) (string, error) {
	webhook := kube.ConversionWebhook(crd)
	if webhook == nil {
		return "", nil
	}
	served := s.apis.Kinds[kube.DefinedKind(crd)].Versions
	other := slices.IndexFunc(served, func(version string) bool { return version != kube.StorageVersion(crd) })
	err := countErr
	if other >= 0 && instances != nil && *instances > 0 {
		// Reading instances at another version than they are stored in makes the server call the webhook.
		if _, err = s.count(ctx, crd, served[other]); err == nil {
			return "", nil
		}
	}
	if cluster.WebhookDown(err) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return err.Error(), nil
	}
	service := kube.CalledService(kube.Map(webhook, "clientConfig"))
	if service.Name == "" {
		return "", cmp.Or(err, errors.New("it is called by URL, and no instance needs converting"))
	}
	return s.whyServiceIsDown(ctx, service)
}

// whyServiceIsDown returns why no pod answers for a Service, or "" if one is ready to.
func (s *survey) whyServiceIsDown(ctx context.Context, service kube.ID) (string, error) {
	live, err := s.client.Get(ctx, kube.Address{ID: service, Version: "v1", Resource: "services"})
	switch {
	case err != nil:
		return "", err
	case live == nil:
		return service.String() + " does not exist", nil
	case kube.Field[string](live.Object, "spec", "type") == "ExternalName":
		return "", fmt.Errorf("%s leads out of the cluster", service)
	}
	list, err := cluster.Ask(ctx, func() (*discoveryv1.EndpointSliceList, error) {
		options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
		return s.client.Typed.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, options)
	})
	if err != nil {
		return "", err
	}
	isReady := func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }
	for _, slice := range list.Items {
		if slices.ContainsFunc(slice.Endpoints, isReady) {
			return "", nil
		}
	}
	return service.String() + " has no ready endpoint", nil
}

// findOrphans reports instances that no running workload seems to look after.
func (s *survey) findOrphans(o *subject) {
	total, groups := 0, map[string][]*kube.Object{}
	for i, crd := range o.crds {
		if count := o.CRDs[i].Instances; count != nil && *count > 0 {
			group := kube.DefinedKind(crd).Group
			total, groups[group] = total+*count, append(groups[group], crd)
		}
	}
	if total == 0 || s.partial {
		return
	}
	risk := Risk{Kind: NoOperator, Message: text.Count(total, "instance") + " with no operator: "}
	switch {
	case o.Health == Stopped:
		risk.Message, risk.Fix = risk.Message+"it is scaled to zero", "scale it up again"
	case len(o.running) > 0:
		return
	default:
		for _, crds := range groups {
			if len(s.best(crds, func(*kube.Object, int) bool { return true })) > 0 {
				return
			}
		}
		risk.Message += "no workload has a role that names their kind"
		risk.Fix = "unless the operator runs outside the cluster, install it again or delete the instances"
		for _, w := range s.interested["*"] {
			if slices.ContainsFunc(s.rules[kube.AccountOf(w)], watchesEverything) {
				risk.Details = append(risk.Details, kube.IDOf(w).String()+" may watch all API groups, and may be it")
			}
		}
		risk.Details = text.Shorten(risk.Details, shownDetails)
	}
	o.Risks = append(o.Risks, risk)
}

// watchesEverything reports whether a rule would do for any operator. Autoscalers and backup tools also have rules for
// all API groups, but with other verbs or only for a subresource.
func watchesEverything(r rbacv1.PolicyRule) bool {
	return slices.Contains(r.APIGroups, "*") && slices.Contains(r.Resources, "*") &&
		(slices.Contains(r.Verbs, "watch") || slices.Contains(r.Verbs, "*"))
}
