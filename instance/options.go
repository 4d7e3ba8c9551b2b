package instance

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"opgrade.dev/opgrade/migration"
)

// Options says how an operator treats its instances. Only Version is required.
type Options struct {
	// Version is the operator's version, to which instances are migrated.
	Version string
	// Rules holds the steps and defaults for the wrapped kind, and maybe for others. Without any, instances
	// only get their version stamped.
	Rules migration.Set
	// Unversioned is the version that an instance with none counts as. If it is empty that is Version,
	// which takes the instance for new. "0.0.0" runs every step.
	Unversioned string
	// GitOps keeps the wrapper from ever writing a spec. The reconciler gets the migrated form in memory,
	// and the condition's reason is [ReasonGitBehind] until the file is updated.
	GitOps bool

	// Identity tells this operator from other installations of it, as <namespace>.<operator name>. If it is
	// empty it comes from POD_NAMESPACE, or else the kubeconfig's namespace, and OPERATOR_NAME.
	Identity string
	// OwnerLabel replaces the label [migration.OwnerLabel].
	OwnerLabel string
	// DisableOwnership makes the operator reconcile every instance, and claim none.
	DisableOwnership bool
}

// upgrader checks the options against the kind that they are for, and fills in what they leave open.
func (o Options) upgrader(kind schema.GroupKind) (upgrader, error) {
	if len(o.Rules) > 0 && o.Rules.For(kind) == nil {
		return upgrader{}, errors.New("the option Rules has only rules for other kinds")
	}
	u := upgrader{
		rules:  cmp.Or(o.Rules.For(kind), &migration.Rules{}),
		gitOps: o.GitOps,
		target: migration.Target{
			Version:     o.Version,
			Unversioned: cmp.Or(o.Unversioned, o.Version),
			OwnerLabel:  cmp.Or(o.OwnerLabel, migration.OwnerLabel),
			AnyOwner:    o.DisableOwnership,
		},
	}
	if err := u.target.Validate(); err != nil {
		return upgrader{}, fmt.Errorf("the option Version or Unversioned: %w", err)
	}
	if migration.Decide(&unstructured.Unstructured{}, u.target).Verdict == migration.Newer { // Stamped with it, an instance would skip steps for good.
		return upgrader{}, fmt.Errorf("the option Unversioned: %s is later than the operator's version %s", o.Unversioned, o.Version)
	}
	if err := u.rules.Validate(); err != nil {
		return upgrader{}, fmt.Errorf("the option Rules: %w", err)
	}
	if problems := validation.IsQualifiedName(u.target.OwnerLabel); len(problems) > 0 {
		return upgrader{}, fmt.Errorf("the option OwnerLabel: %q is no label: %s", o.OwnerLabel, strings.Join(problems, "; "))
	}
	if o.DisableOwnership {
		return u, nil
	}
	identity, err := o.identity()
	u.target.Owner = migration.OwnerValue(identity)
	return u, err
}

// identity has no fallback for the name, because a guess that changes later would orphan every instance.
func (o Options) identity() (string, error) {
	if o.Identity != "" {
		return o.Identity, nil
	}
	name := os.Getenv("OPERATOR_NAME")
	if name == "" {
		return "", errors.New("the operator has no identity; set the variable OPERATOR_NAME, or the option Identity or DisableOwnership")
	}
	if namespace := os.Getenv("POD_NAMESPACE"); namespace != "" {
		return namespace + "." + name, nil
	}
	namespace, err := kubeconfigNamespace()
	if err != nil {
		return "", fmt.Errorf("the operator's namespace is unknown: %w; set the variable POD_NAMESPACE", err)
	}
	return namespace + "." + name, nil
}

// kubeconfigNamespace looks where controller-runtime does. In a pod it finds the service account's namespace.
func kubeconfigNamespace() (string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	if given := flag.Lookup(clientcmd.RecommendedConfigPathFlag); given != nil {
		rules.ExplicitPath = given.Value.String()
	}
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).Namespace()
	return namespace, err
}
