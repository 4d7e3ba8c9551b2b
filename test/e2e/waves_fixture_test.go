package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/rollout"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// fleet is one test's view of three clusters, whose contexts are canary, prod-1 and prod-2. The test has a namespace
// of the same name on each. The context alias leads to the canary's cluster by another address.
type fleet struct {
	t                    *testing.T
	canary, prod1, prod2 *world
	// proxies carry the requests of each context.
	proxies    map[string]*sandboxtest.Proxy
	kubeconfig string
	// when has what to do the first time that the next run prints a text as progress. The run waits for it.
	when map[string]func()
}

// twoWaves are the flags for the canary and then the rest.
var twoWaves = []string{"--wave", "canary", "--wave", "prod-*"}

func newFleet(t *testing.T, second, third *sandboxtest.Sandbox) *fleet {
	t.Helper()
	f := &fleet{t: t, canary: newWorld(t), proxies: map[string]*sandboxtest.Proxy{}}
	beside := func(s *sandboxtest.Sandbox) *world {
		w := *f.canary
		w.Sandbox, w.kubeconfig = s, s.Kubeconfig
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.ns}}
		if _, err := s.Clientset(t).CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		return &w
	}
	f.prod1, f.prod2 = beside(second), beside(third)
	config := clientcmdapi.NewConfig()
	for name, w := range map[string]*world{"canary": f.canary, "alias": f.canary, "prod-1": f.prod1, "prod-2": f.prod2} {
		_, f.proxies[name] = w.proxied(nil)
		c := f.proxies[name].Config
		config.Clusters[name] = &clientcmdapi.Cluster{Server: c.Host, CertificateAuthorityData: c.CAData}
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	f.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, f.kubeconfig); err != nil {
		t.Fatal(err)
	}
	return f
}

// progressHooks is the standard error of a run.
type progressHooks struct {
	mu   sync.Mutex
	text strings.Builder
	when map[string]func()
}

func (h *progressHooks) Write(data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for text, do := range h.when {
		if strings.Contains(string(data), text) {
			delete(h.when, text)
			do()
		}
	}
	return h.text.Write(data)
}

// arguments adds the fleet's flags to a command.
func (f *fleet) arguments(args []string) []string {
	flags := []string{"--kubeconfig", f.kubeconfig, "--state-namespace", f.canary.state, "-n", f.canary.ns}
	return slices.Concat(args, flags)
}

// opgrade runs a command that must end with the given status.
func (f *fleet) opgrade(ctx context.Context, status int, stdin string, args ...string) result {
	f.t.Helper()
	var stdout strings.Builder
	stderr := &progressHooks{when: f.when}
	got := cli.Run(ctx, f.arguments(args), strings.NewReader(stdin), &stdout, stderr)
	r := result{got, stdout.String(), stderr.text.String()}
	if got != status || len(f.when) > 0 {
		f.t.Fatalf("opgrade %s: status %d, want %d, with %d hooks unused\n%s", args, got, status, len(f.when), r)
	}
	return r
}

// roll runs a command in two waves. It must end with the given status, and leave the clusters in the given states.
func (f *fleet) roll(status int, states string, args ...string) rollout.Report {
	f.t.Helper()
	r := f.opgrade(f.t.Context(), status, "", slices.Concat(args, twoWaves, []string{"-o", "json"})...)
	report := decode[rollout.Report](f.t, r.stdout)
	var got []string
	for _, c := range report.Clusters {
		got = append(got, string(c.State))
	}
	if strings.Join(got, " ") != states {
		f.t.Fatalf("states %q, want %q\n%s", got, states, r.stderr)
	}
	return report
}

// applyAt returns the command that applies the operator at a version, with its CRD.
func (f *fleet) applyAt(version string, flags ...string) []string {
	return append([]string{"apply", "op", f.canary.file(gadgets, operatorAt(version)), "--yes"}, flags...)
}

// install puts version 1.0.0 on every cluster.
func (f *fleet) install() {
	f.t.Helper()
	f.roll(0, "done done done", f.applyAt("1.0.0", "--parallel", "2")...)
	f.reset()
}

// reset makes the proxies forget their requests, and pass all further ones.
func (f *fleet) reset() {
	for _, proxy := range f.proxies {
		proxy.Reset(nil)
	}
}

// cutOff makes a context's requests fail until reset is called.
func (f *fleet) cutOff(context string) {
	f.proxies[context].Reset(func(sandboxtest.Request) sandboxtest.Action { return sandboxtest.CutBefore() })
}

func (f *fleet) wantUntouched(contexts ...string) {
	f.t.Helper()
	for _, name := range contexts {
		if writes := f.proxies[name].Writes(); len(writes) > 0 {
			f.t.Errorf("%s was written to: %v", name, writes)
		}
	}
}

// wantVersions checks the image tags that the three clusters run.
func (f *fleet) wantVersions(want string) {
	f.t.Helper()
	var got []string
	for _, w := range []*world{f.canary, f.prod1, f.prod2} {
		d, err := w.Clientset(f.t).AppsV1().Deployments(w.ns).Get(f.t.Context(), "operator", metav1.GetOptions{})
		if err != nil {
			f.t.Fatal(err)
		}
		_, tag, _ := strings.Cut(d.Spec.Template.Spec.Containers[0].Image, ":")
		got = append(got, tag)
	}
	if strings.Join(got, " ") != want {
		f.t.Errorf("the clusters run %q, want %q", got, want)
	}
}

// setReady creates or changes a Gadget whose Ready condition has had a status since the given time. It may be called
// from any goroutine.
func (w *world) setReady(name, status string, since time.Time) {
	manifest := fmt.Sprintf(`{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: %s, namespace: $NS},
		status: {conditions: [{type: Ready, status: "%s", reason: Jammed, lastTransitionTime: "%s"}]}}`,
		name, status, since.UTC().Format(time.RFC3339))
	manifest = strings.ReplaceAll(w.expand(manifest), "\t", " ")
	if _, err := w.TryKubectl(w.t, "---\n"+manifest, "apply", "--server-side", "-f", "-"); err != nil {
		w.t.Error(err)
	}
}

// restartOperator gives the operator a pod that has just restarted, as the sandbox runs none. It may be called from
// any goroutine.
func (w *world) restartOperator() {
	pods := w.Clientset(w.t).CoreV1().Pods(w.ns)
	pod, err := pods.Create(w.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "operator-1", Labels: map[string]string{"app": "operator"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "example.com/operator"}}},
	}, metav1.CreateOptions{})
	if err == nil {
		killed := &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "manager", Ready: true, RestartCount: 1, LastTerminationState: corev1.ContainerState{Terminated: killed},
		}}
		_, err = pods.UpdateStatus(w.t.Context(), pod, metav1.UpdateOptions{})
	}
	if err != nil {
		w.t.Error(err)
	}
}
