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

// restConfig loads the cluster's configuration as kubectl does, but fails instead of falling back to localhost:8080.
func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	isFallback := err == nil && config.Host == clientcmd.ClusterDefaults.Server &&
		*a.kube.APIServer == "" && a.contextName() == ""
	if clientcmd.IsEmptyConfig(err) || isFallback {
		return nil, errors.New("no cluster is configured; pass --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, nil
}

// connect returns an Upgrader for the configured cluster. It makes no request.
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

// contextName returns the name of the kubeconfig context in use. It is empty when opgrade runs inside a pod.
func (a *app) contextName() string {
	raw, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // restConfig reports an invalid kubeconfig.
	return cmp.Or(*a.kube.Context, raw.CurrentContext)
}

// namespace returns the value of -n, or else the context's namespace, or else "default".
func (a *app) namespace() string {
	namespace, _, _ := a.kube.ToRawKubeConfigLoader().Namespace() // restConfig reports an invalid kubeconfig.
	return cmp.Or(*a.kube.Namespace, namespace, "default")
}
