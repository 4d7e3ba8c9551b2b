package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestCountAndVersionAreRetried(t *testing.T) {
	t.Parallel()
	failingOnce := func(path string) *cluster.Client {
		match := func(r sandboxtest.Request) bool { return strings.HasSuffix(r.Path, path) }
		hook := sandboxtest.Once(match, sandboxtest.Answer(http.StatusInternalServerError))
		client, err := cluster.New(sandboxtest.NewProxy(t, shared.Get(t).Config, hook).Config)
		expect.NoError(t, err)
		return client
	}
	count, err := failingOnce("/namespaces").Count(t.Context(), corev1.SchemeGroupVersion.WithResource("namespaces"))
	if err != nil || count == 0 {
		t.Errorf("counted %d namespaces: %v", count, err)
	}
	apis, err := failingOnce("/version").APIs(t.Context())
	if err != nil || apis.Kubernetes.Minor == 0 {
		t.Errorf("the version is %+v: %v", apis.Kubernetes, err)
	}
}
