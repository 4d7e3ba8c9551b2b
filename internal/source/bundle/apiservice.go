package bundle

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// OLM registers every aggregated API with these priorities.
const (
	groupPriority   int64 = 2000
	versionPriority int64 = 15
)

func (a ownedAPI) apiServiceName() string { return a.Version + "." + a.Group }

// apisOf returns the aggregated APIs that a Deployment serves. The CSV lists an API once for each of its kinds.
func (c *csv) apisOf(deployment string) []ownedAPI {
	return slices.DeleteFunc(slices.Clone(c.Spec.APIServices.Owned), func(a ownedAPI) bool {
		return a.DeploymentName != deployment
	})
}

// aggregate adds the APIServices that s serves. It also adds the two bindings with which an aggregated API server
// asks the cluster to authenticate and authorize its callers.
func (r *renderer) aggregate(apis []ownedAPI, deployment *kube.Object, s server) {
	if len(apis) == 0 {
		return
	}
	for _, a := range apis {
		o := newObject(kube.APIService, "", a.apiServiceName(), map[string]any{"spec": map[string]any{
			"group": a.Group, "version": a.Version,
			"groupPriorityMinimum": groupPriority, "versionPriority": versionPriority,
			"service":  map[string]any{"namespace": r.Namespace, "name": s.service, "port": int64(servicePort(a.ContainerPort))},
			"caBundle": base64.StdEncoding.EncodeToString(s.keys.trusted),
		}})
		annotationsOf(o.Object)[kube.CertificateAnnotation] = s.secret
		r.put(o)
	}
	pod := kube.Map(deployment.Object, "spec", "template", "spec")
	account := cmp.Or(kube.Field[string](pod, "serviceAccountName"), kube.Field[string](pod, "serviceAccount"))
	g := grant{namespace: r.Namespace, account: cmp.Or(account, defaultAccount)}
	g.name = r.Namespace + "." + s.service + "-auth-delegator"
	r.put(g.binding("", rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"}))
	g.name = r.Namespace + "." + s.service + "-auth-reader"
	r.put(g.binding(metav1.NamespaceSystem, rbacv1.RoleRef{Kind: "Role", Name: "extension-apiserver-authentication-reader"}))
}

func (b *Bundle) validateAPIServices() error {
	first := map[string]ownedAPI{}
	for _, a := range b.csv.Spec.APIServices.Owned {
		err := b.validateServer(a.DeploymentName)
		switch other, seen := first[a.apiServiceName()]; {
		case a.Group == "" || a.Version == "":
			err = errors.New("it needs a group and a version")
		case kube.BuiltIn(a.Group):
			err = errors.New("it would replace an API of Kubernetes itself")
		case seen && (other.DeploymentName != a.DeploymentName ||
			servicePort(other.ContainerPort) != servicePort(a.ContainerPort)):
			err = errors.New("its kinds name different deployments or ports")
		}
		if err != nil {
			return fmt.Errorf("APIService %q: %w", a.apiServiceName(), err)
		}
		first[a.apiServiceName()] = a
	}
	return nil
}
