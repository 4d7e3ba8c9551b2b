package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/kube/cluster"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// refusingPages intercepts up to times requests for a further page, and answers them itself.
func refusingPages(t *testing.T, config *rest.Config, times int32, refuse func(token string) metav1.Status) *cluster.Client {
	t.Helper()
	var refused atomic.Int32
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			token, offered := strings.CutPrefix(r.URL.Query().Get("continue"), "offered-")
			if offered {
				query := r.URL.Query()
				query.Set("continue", token)
				r.URL.RawQuery = query.Encode()
			}
			if token == "" || refused.Add(1) > times {
				return next.RoundTrip(r)
			}
			status := refuse(token)
			status.APIVersion, status.Kind = "v1", "Status"
			body, err := json.Marshal(status)
			header := http.Header{"Content-Type": {"application/json"}}
			return &http.Response{StatusCode: int(status.Code), Header: header, Body: io.NopCloser(bytes.NewReader(body))}, err
		})
	})
	client, err := cluster.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestInstancesAreListedOnceOrTheListFails(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	config := rest.CopyConfig(s.Config)
	typed := refusingPages(t, config, 0, nil).Typed
	// One namespace's name starts with the other's, so that keys and (namespace, name) pairs sort differently.
	prefix := s.Namespace(t)
	s.Kubectl(t, "create", "namespace", prefix+"-b")
	var want []string
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i := range 150 {
		meta := metav1.ObjectMeta{Namespace: []string{prefix, prefix + "-b"}[i%2], Name: fmt.Sprintf("n%d", i)}
		want = append(want, meta.Namespace+"/"+meta.Name)
		group.Go(func() error {
			_, err := typed.CoreV1().LimitRanges(meta.Namespace).Create(t.Context(), &corev1.LimitRange{ObjectMeta: meta}, metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(want)

	expired := func(string) metav1.Status { return apierrors.NewResourceExpired("too old").Status() }
	for name, test := range map[string]struct {
		times  int32
		refuse func(token string) metav1.Status
		fails  bool
	}{
		"undisturbed":     {},
		"a token expires": {times: 1, refuse: expired},
		"a token expires, and the server offers another": {times: 1, refuse: func(token string) metav1.Status {
			status := expired(token)
			status.Continue = "offered-" + token
			return status
		}},
		"the server stumbles": {times: 2, refuse: func(string) metav1.Status { return apierrors.NewServiceUnavailable("restarting").Status() }},
		"the right is withdrawn": {times: 1, fails: true, refuse: func(string) metav1.Status {
			return apierrors.NewForbidden(corev1.Resource("limitranges"), "", io.EOF).Status()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			var failure error
			client := refusingPages(t, config, test.times, test.refuse)
			for item, err := range client.Instances(t.Context(), corev1.SchemeGroupVersion.WithResource("limitranges")) {
				var o metav1.PartialObjectMetadata
				if failure = err; err == nil && json.Unmarshal(item, &o) == nil && strings.HasPrefix(o.Namespace, prefix) {
					got = append(got, o.Namespace+"/"+o.Name)
				}
			}
			if test.fails != (failure != nil) {
				t.Fatalf("the list ended with %v", failure)
			}
			if diff := cmp.Diff(want, got); !test.fails && diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnUnservedResourceIsNotAnEmptyList(t *testing.T) {
	t.Parallel()
	client := refusingPages(t, shared.Get(t).Config, 0, nil)
	var failure error
	for _, failure = range client.Instances(t.Context(), corev1.SchemeGroupVersion.WithResource("gadgets")) {
	}
	if !apierrors.IsNotFound(failure) {
		t.Errorf("got %v, want not found", failure)
	}
}
