package upgrade

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func TestOnlyAPlanMadeAheadAwaitsADependencysAPI(t *testing.T) {
	monitor := schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"}
	object := &kube.Object{}
	object.SetGroupVersionKind(monitor)
	object.SetName("metrics")
	for _, tc := range []struct {
		name                  string
		end                   EndState
		wantBlocks, wantNotes int
	}{
		{name: "ahead", end: EndState{Ahead: true, APIs: []schema.GroupVersionKind{monitor}}, wantNotes: 1},
		{name: "at its turn", end: EndState{APIs: []schema.GroupVersionKind{monitor}}, wantBlocks: 1},
		{name: "no dependency has it", end: EndState{Ahead: true}, wantBlocks: 1},
	} {
		got := target{request: Request{EndState: tc.end}, release: source.Release{Objects: []*kube.Object{object}}}.
			withoutUnserved().withAwaitedAPIs()
		if len(got.unserved) != tc.wantBlocks || len(got.notes) != tc.wantNotes {
			t.Errorf("%s: got the blocks %v and the notes %v", tc.name, got.unserved, got.notes)
		}
	}
}
