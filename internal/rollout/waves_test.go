package rollout

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube/cluster"
)

// wantError checks that err contains the wanted text, or is nil if none is wanted.
func wantError(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want %q", name, err, want)
	}
}

func TestWaves(t *testing.T) {
	match := func(pattern string) ([]string, error) {
		return cluster.MatchContexts([]string{"prod-eu", "prod-us", "staging-eu"}, []string{pattern})
	}
	for _, tc := range []struct {
		name       string
		arguments  []string
		want, fail string
	}{
		{name: "patterns", arguments: []string{"staging-*", "prod-*"}, want: "[[staging-eu] [prod-eu prod-us]]"},
		{name: "a list keeps its order", arguments: []string{"prod-us, prod-*"}, want: "[[prod-us prod-eu]]"},
		{name: "a named canary", arguments: []string{"prod-us", "*"}, want: "[[prod-us] [prod-eu staging-eu]]"},
		{name: "a name after its pattern", arguments: []string{"prod-*", "prod-us"}, fail: "prod-us is in waves 1 and 2"},
		{name: "a name twice", arguments: []string{"prod-us", "prod-us,prod-eu"}, fail: "prod-us is in waves 1 and 2"},
		{name: "patterns that overlap", arguments: []string{"*-eu", "prod-*"}, fail: "prod-eu is in waves 1 and 2"},
		{name: "nothing is left", arguments: []string{"staging-eu", "staging-*"}, fail: "only contexts of earlier waves"},
		{name: "an unset variable", arguments: []string{"", "prod-*"}, fail: "no context matches"},
	} {
		got, err := Waves(tc.arguments, match)
		if wantError(t, tc.name, err, tc.fail); err == nil && fmt.Sprint(got) != tc.want {
			t.Errorf("%s: got %v, want %s", tc.name, got, tc.want)
		}
	}
}

func TestDistinct(t *testing.T) {
	for _, tc := range []struct {
		name  string
		other identity
		fail  string
	}{
		{name: "another cluster", other: identity{server: "b", uid: "2"}},
		{name: "two clusters behind one proxy", other: identity{server: "a", uid: "2"}},
		{name: "another address without a UID", other: identity{server: "b"}},
		{name: "two addresses of one cluster", other: identity{server: "b", uid: "1"}, fail: "the same cluster"},
		{name: "one address without a UID", other: identity{server: "a"}, fail: "the same cluster"},
	} {
		wantError(t, tc.name, refuseSameCluster([]identity{{server: "a", uid: "1"}, tc.other}), tc.fail)
	}
}
