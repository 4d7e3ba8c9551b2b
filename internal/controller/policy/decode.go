package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/kube"
)

const (
	// ChecksAnnotation sets checks.mode for a policy in OCM's group, whose spec has no such field.
	ChecksAnnotation = "opgrade.dev/checks"
	// disableTemplatesAnnotation turns off template expansion when it is "true".
	disableTemplatesAnnotation = "policy.open-cluster-management.io/disable-templates"
)

// Decode reads a policy of either API group. Templates in OCM's policies read the cluster through lookup. Any error is
// an InvalidError, and is returned with as much of the policy as could be read.
func Decode(ctx context.Context, o *kube.Object, lookup Lookup) (*Policy, error) {
	p := &Policy{Key: KeyOf(o), Object: o, Status: StatusOf(o)}
	var err error
	if p.Key.Group == OCM {
		err = p.decodeOCM(ctx, lookup)
	} else {
		err = p.decodeSpec(kube.Map(o.Object, "spec"))
	}
	p.fillDefaults()
	var rulesErr error
	p.Rules, rulesErr = approval.NewRules(p.Key.Name, p.Spec)
	p.Rules.Offered = p.Status.Offered
	if err == nil {
		err = errors.Join(p.validate(), rulesErr)
	}
	if err != nil {
		p.Rules.Invalid = true
		p.forgetMalformedNames()
		return p, &InvalidError{Err: err}
	}
	return p, nil
}

// StatusOf returns a policy's status. It ignores what it cannot decode, because the controller will overwrite that.
func StatusOf(o *kube.Object) (status v1alpha1.OperatorPolicyStatus) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(kube.Map(o.Object, "status"), &status)
	return status
}

func (p *Policy) decodeOCM(ctx context.Context, lookup Lookup) error {
	annotations := p.Object.GetAnnotations()
	spec := runtime.DeepCopyJSON(kube.Map(p.Object.Object, "spec"))
	var templateErr error
	if !strings.EqualFold(annotations[disableTemplatesAnnotation], "true") {
		p.Templated, templateErr = expand(ctx, spec, lookup)
	}
	normalizeCase[v1alpha1.Subscription](spec, "subscription")
	normalizeCase[v1alpha1.OperatorGroup](spec, "operatorGroup")
	decodeErr := p.decodeSpec(spec)

	mode := v1alpha1.ChecksMode(strings.ToLower(strings.TrimSpace(annotations[ChecksAnnotation])))
	p.Spec.Checks.Mode = cmp.Or(mode, v1alpha1.ChecksWarn)
	if !slices.Contains([]v1alpha1.ChecksMode{v1alpha1.ChecksEnforce, v1alpha1.ChecksWarn, v1alpha1.ChecksOff}, p.Spec.Checks.Mode) {
		return fmt.Errorf("metadata.annotations[%s]: %q must be enforce, warn or off", ChecksAnnotation, mode)
	}
	return cmp.Or(templateErr, decodeErr)
}

// normalizeCase corrects the case of the field names in spec[field], which has type T. OCM accepts them in any case,
// such as startingCsv. A value with any other fault is left for decodeSpec, whose errors name the field.
func normalizeCase[T any](spec map[string]any, field string) {
	text, err := json.Marshal(spec[field])
	if err != nil || spec[field] == nil {
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var typed T
	if decoder.Decode(&typed) != nil {
		return
	}
	if fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed); err == nil {
		spec[field] = fields
	}
}

// decodeSpec rejects unknown fields, because the API server does not validate the free-form parts of OCM's spec.
func (p *Policy) decodeSpec(spec map[string]any) error {
	text, err := json.Marshal(map[string]any{"spec": spec})
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, &struct {
		Spec *v1alpha1.OperatorPolicySpec `json:"spec"`
	}{&p.Spec})
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: expected %s, not %s", mistyped.Field, mistyped.Type.Kind(), mistyped.Value)
	}
	if subscription := kube.Map(spec, "subscription"); err != nil && subscription["config"] != nil {
		// An invalid quantity stops the decoder without naming the field, and before it reaches the package and
		// namespace. Those are needed to keep refusing the operator's InstallPlans, so decode again without the
		// config.
		rest := runtime.DeepCopyJSON(spec)
		delete(kube.Map(rest, "subscription"), "config")
		return cmp.Or(p.decodeSpec(rest), fmt.Errorf("spec.subscription.config: %w", err))
	}
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	return errors.Join(unknown...)
}

// fillDefaults applies the CRD's defaults again, in case the policy was stored under a CRD that lacks them.
func (p *Policy) fillDefaults() {
	removal, config := &p.Spec.RemovalBehavior, &p.Spec.ComplianceConfig
	removal.OperatorGroups = cmp.Or(removal.OperatorGroups, v1alpha1.RemovalDeleteIfUnused)
	removal.Subscriptions = cmp.Or(removal.Subscriptions, v1alpha1.RemovalDelete)
	removal.ClusterServiceVersions = cmp.Or(removal.ClusterServiceVersions, v1alpha1.RemovalDelete)
	removal.CustomResourceDefinitions = cmp.Or(removal.CustomResourceDefinitions, v1alpha1.RemovalKeep)
	config.DeploymentsUnavailable = cmp.Or(config.DeploymentsUnavailable, v1alpha1.NonCompliant)
}

func (p *Policy) validate() error {
	sub := p.Spec.Subscription
	errs := []error{validateName("spec.subscription.name", sub.Name, validation.IsDNS1123Label)}
	if sub.Namespace != "" {
		errs = append(errs, validateName("spec.subscription.namespace", sub.Namespace, validation.IsDNS1123Label))
	}
	if sub.InstallPlanApproval != "" {
		errs = append(errs, errors.New("spec.subscription.installPlanApproval: must not be set; use spec.upgradeApproval"))
	}
	if group := p.Spec.OperatorGroup; group != nil {
		errs = append(errs, validateName("spec.operatorGroup.name", group.Name, validation.IsDNS1123Subdomain))
		if _, err := metav1.LabelSelectorAsSelector(group.Selector); err != nil {
			errs = append(errs, fmt.Errorf("spec.operatorGroup.selector: %w", err))
		}
		if !slices.Contains([]string{"", "Default", "TechPreviewUnsafeFailForward"}, group.UpgradeStrategy) {
			errs = append(errs, errors.New("spec.operatorGroup.upgradeStrategy: must be Default or TechPreviewUnsafeFailForward"))
		}
	}
	return errors.Join(errs...)
}

// ValidateResolved checks what cannot be known until a driver has filled in the operator's namespace.
func (p *Policy) ValidateResolved() error {
	if group := p.Spec.OperatorGroup; group != nil && group.Namespace != "" && p.Namespace() != "" &&
		group.Namespace != p.Namespace() {
		return Invalid("spec.operatorGroup.namespace: %q must be the subscription's namespace, %q",
			group.Namespace, p.Namespace())
	}
	return nil
}

func validateName(field, name string, faults func(string) []string) error {
	if name == "" {
		return fmt.Errorf("%s: is required", field)
	}
	if len(faults(name)) > 0 {
		return fmt.Errorf("%s: %q is not a valid name; use lower-case letters, digits and dashes", field, name)
	}
	return nil
}

// forgetMalformedNames clears an invalid package or namespace, so that an unexpanded template is not used as a name.
func (p *Policy) forgetMalformedNames() {
	for _, name := range []*string{&p.Spec.Subscription.Name, &p.Spec.Subscription.Namespace} {
		if len(validation.IsDNS1123Label(*name)) > 0 {
			*name = ""
		}
	}
}
