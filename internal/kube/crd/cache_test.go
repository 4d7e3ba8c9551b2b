package crd_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestCacheAnswersForTheObjectThatItIsGiven(t *testing.T) {
	t.Parallel()
	var cache crd.Cache
	first, stored, changed := withField(t, "type: string"), withField(t, "type: string"), withField(t, "type: integer")
	stored.Object["status"] = map[string]any{"storedVersions": []any{"v0"}}
	parse := func(o *kube.Object) *crd.Definition {
		d, err := cache.ParseFor(kube.Kubernetes{}, o)
		expect.NoError(t, err)
		expect.Equal(t, d.Object == o && d.Storage == d.Versions[0], true)
		return d
	}
	expect.Equal(t, parse(stored).Stores("v0"), true)
	expect.Equal(t, parse(first).Stores("v0"), false)
	expect.Equal(t, len(crd.Changes(parse(first), parse(stored))), 0)
	expect.Equal(t, len(crd.Changes(parse(first), parse(changed))), 1)
}
