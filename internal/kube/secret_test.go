package kube_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestSecretValuesAreHiddenInEverySpelling(t *testing.T) {
	t.Parallel()
	values := kube.SecretValuesOf([]*kube.Object{nil, {Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "login"},
		"data": map[string]any{"password": "aHVudGVyMg=="},
		"stringData": map[string]any{
			"odd": `a"b<c's d`, "key": "first line\nsecond line\n", "short": "test", "tiny": "no", "user": "login",
			"left": "abcdefgh12", "right": "12stuvwxyz",
		},
	}}, {Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"a": "public"}}}})
	for text, want := range map[string]string{
		"is hunter2, or hunter2":    "is (hidden), or (hidden)",
		"[aHVudGVyMg==]":            "[(hidden)]",
		"68756e74657232":            "(hidden)",
		`"a\"b<c's d"`:              `"(hidden)"`,
		`"a\"b\u003cc's d"`:         `"(hidden)"`,
		`\"a\\\"b\\u003cc's d\"`:    `\"(hidden)\"`,
		`'a"b<c''s d'`:              "'(hidden)'",
		"?p=a%22b%3Cc%27s+d":        "?p=(hidden)",
		"|\n  second line\n":        "|\n  (hidden)\n",
		`the latest test, a\ntest`:  `the latest (hidden), a\n(hidden)`,
		"xabcdefgh12stuvwxyzx":      "x(hidden)x",
		"no public Secret is login": "no public Secret is login",
	} {
		expect.Equal(t, values.Hide(text), want)
	}

	err := values.HideIn(fmt.Errorf("hunter2: %w", io.EOF))
	if err.Error() != "(hidden): EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, which must still wrap io.EOF", err)
	}
}
