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

// Options configures how an operator treats its instances. Only Version is required.
type Options struct {
	// Version is the operator's version, to which instances are migrated.
	Version string
	// Rules holds the migration steps and defaults for the wrapped kind. It may also hold rules for other kinds.
	// Without rules, only the instances' recorded version is updated.
	Rules migration.Set
	// ClusterSteps are the steps that need to read or change other objects.
	ClusterSteps []ClusterStep
	// Unversioned is the version assumed for an instance that has no recorded version. It defaults to Version, which
	// treats such an instance as new. Use "0.0.0" to run every step on it.
	Unversioned string
	// GitOps stops the wrapper from writing an instance's spec. The instance is migrated in memory for the reconciler,
	// and its condition has the reason [ReasonGitBehind] until the file in Git is updated.
	GitOps bool

	// Identity distinguishes this installation of the operator from others, in the form <namespace>.<operator name>. By
	// default the name comes from OPERATOR_NAME, and the namespace from POD_NAMESPACE or else the kubeconfig.
	Identity string
	// OwnerLabel is the label that records an instance's owner. It defaults to [migration.OwnerLabel].
	OwnerLabel string
	// DisableOwnership makes the operator reconcile every instance, and set the owner label on none.
	DisableOwnership bool
}

// upgrader validates the options for the given kind, applies their defaults, and returns the resulting upgrader.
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
	// An instance recorded with a version later than the operator's would skip the steps in between forever.
	if migration.Decide(&unstructured.Unstructured{}, u.target).Verdict == migration.Newer {
		return upgrader{}, fmt.Errorf("the option Unversioned: %s is later than the operator's version %s",
			o.Unversioned, o.Version)
	}
	if err := u.rules.Validate(); err != nil {
		return upgrader{}, fmt.Errorf("the option Rules: %w", err)
	}
	if kinds := u.rules.NewKinds(o.Version); len(kinds) > 0 {
		return upgrader{}, fmt.Errorf("the option Rules converts instances to %s: %w", kinds[0], migration.ErrNewKind)
	}
	for _, step := range o.ClusterSteps {
		if err := step.validate(); err != nil {
			return upgrader{}, fmt.Errorf("the option ClusterSteps: %w", err)
		}
	}
	if problems := validation.IsQualifiedName(u.target.OwnerLabel); len(problems) > 0 {
		return upgrader{}, fmt.Errorf("the option OwnerLabel: %q is not a valid label: %s",
			o.OwnerLabel, strings.Join(problems, "; "))
	}
	if o.DisableOwnership {
		return u, nil
	}
	identity, err := o.identity()
	u.target.Owner = migration.OwnerValue(identity)
	return u, err
}

// identity returns the operator's identity. The name has no default, because a guessed name could change later, and
// every instance would then appear to belong to another operator.
func (o Options) identity() (string, error) {
	if o.Identity != "" {
		return o.Identity, nil
	}
	name := os.Getenv("OPERATOR_NAME")
	if name == "" {
		return "", errors.New("the operator has no identity; " +
			"set the variable OPERATOR_NAME, or the option Identity or DisableOwnership")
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

// kubeconfigNamespace returns the namespace of the kubeconfig that controller-runtime uses. In a pod, that is the
// service account's namespace.
func kubeconfigNamespace() (string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	if given := flag.Lookup(clientcmd.RecommendedConfigPathFlag); given != nil {
		rules.ExplicitPath = given.Value.String()
	}
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	namespace, _, err := config.Namespace()
	return namespace, err
}
