package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/cli-runtime/pkg/genericclioptions"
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
	u.Progress, u.Reread = a.progress.Show, &a.puller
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

// matchContexts returns the kubeconfig contexts that the names and patterns select. It refuses the flags that describe
// one cluster, because they would send every context's requests, or one cluster's credentials, to the wrong server.
func (a *app) matchContexts(patterns []string) ([]string, error) {
	k := a.kube
	single := map[string]bool{
		"context": *k.Context != "", "cluster": *k.ClusterName != "", "user": *k.AuthInfoName != "",
		"server": *k.APIServer != "", "proxy-url": *k.ProxyURL != "", "tls-server-name": *k.TLSServerName != "",
		"certificate-authority": *k.CAFile != "", "insecure-skip-tls-verify": *k.Insecure,
		"token": *k.BearerToken != "", "client-certificate": *k.CertFile != "", "client-key": *k.KeyFile != "",
	}
	for _, flag := range slices.Sorted(maps.Keys(single)) {
		if single[flag] {
			return nil, fmt.Errorf("--%s is for one cluster; with a list of contexts, the kubeconfig must say it", flag)
		}
	}
	raw, err := k.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return cluster.MatchContexts(slices.Collect(maps.Keys(raw.Contexts)), patterns)
}

// inContext returns a copy of the app whose connect, contextName and namespace use one of the contexts that
// matchContexts returned. The copy shares the streams and the progress line.
func (a *app) inContext(name string) *app {
	other, k := *a, genericclioptions.NewConfigFlags(true)
	k.Context, k.KubeConfig, k.Namespace = &name, a.kube.KubeConfig, a.kube.Namespace
	k.Impersonate, k.ImpersonateUID = a.kube.Impersonate, a.kube.ImpersonateUID
	k.ImpersonateGroup, k.ImpersonateUserExtra = a.kube.ImpersonateGroup, a.kube.ImpersonateUserExtra
	k.Timeout, k.DisableCompression = a.kube.Timeout, a.kube.DisableCompression
	other.kube = k
	return &other
}
