package cli

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/upgrade"
)

// restConfig finds the cluster as kubectl does, but does not fall back on localhost:8080.
func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server && *a.kube.APIServer == "" && a.contextName() == "" {
		return nil, errors.New("no cluster is configured; pass --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, nil
}

// connect sends no request yet.
func (a *app) connect() (*upgrade.Upgrader, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	u := upgrade.New(client, a.stateNamespace)
	u.Progress = a.progress.Show
	return u, nil
}

// contextName is empty inside a pod.
func (a *app) contextName() string {
	raw, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // restConfig reports a bad file.
	return cmp.Or(*a.kube.Context, raw.CurrentContext)
}

// namespace returns -n, or else the context's namespace.
func (a *app) namespace() string {
	namespace, _, _ := a.kube.ToRawKubeConfigLoader().Namespace() // restConfig reports a bad file.
	return cmp.Or(*a.kube.Namespace, namespace, "default")
}
