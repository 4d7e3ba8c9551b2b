package plan

import (
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/source"
)

func TestDownloadThatMayBeCutOffRemovesNothing(t *testing.T) {
	t.Parallel()
	configMap := func(name, data string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: " + name + "}, data: {" + data + "}}"
	}
	first := configMap("first", "a: b")
	for name, test := range map[string]struct {
		release     []string
		wantBlocked bool
	}{
		"a value changes":      {release: []string{first, configMap("last", "a: b, c: new")}},
		"a field is missing":   {release: []string{first, configMap("last", "a: b")}, wantBlocked: true},
		"an object is missing": {release: []string{first}, wantBlocked: true},
	} {
		base := checktest.Objects(t, first, configMap("last", "a: b, c: d"))
		in := Input{
			Installation: "op", Operation: Upgrade, APIs: kube.Assume(base),
			Release: source.Release{Objects: checktest.Objects(t, test.release...), Unverified: []string{"release.yaml"}},
			Past:    Past{Base: &source.Release{Objects: base}, Recorded: true}, Live: map[kube.ID]*kube.Object{},
		}
		for _, o := range base {
			in.Live[kube.IDOf(o)] = merge.Labelled(o, "op")
		}
		p := NewDraft(in).Finish(Evidence{})
		if len(p.Findings) != 1 || p.Findings[0].ID != "wrong-source:download" || p.Blocked != test.wantBlocked {
			t.Errorf("%s: blocked is %t with the findings %+v", name, p.Blocked, p.Findings)
		}
	}
}
