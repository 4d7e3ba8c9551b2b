package predict

import (
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestPlainlyUnedited(t *testing.T) {
	const shipped = "{a: 1, list: [{b: x}]}"
	for _, test := range []struct {
		name, spec, writer string
		want               bool
	}{
		{name: "the same", spec: shipped, want: true},
		{name: "defaults", spec: "{a: 1, c: 2, list: [{b: x, d: 3}]}", want: true},
		{name: "a quantity", spec: `{a: "1", list: [{b: x}]}`, want: true},
		{name: "a status", spec: shipped, writer: "{manager: operator, subresource: status}", want: true},
		{name: "another writer", spec: "{a: 1, list: [{b: x, d: 3}]}", writer: "{manager: kubectl-edit}"},
		{name: "scaled", spec: shipped, writer: "{manager: kubectl, subresource: scale}"},
		{name: "a changed value", spec: "{a: 2, list: [{b: x}]}"},
		{name: "another type", spec: "{a: {}, list: [{b: x}]}"},
		{name: "a removed field", spec: "{a: 1, list: [{}]}"},
		{name: "a removed item", spec: "{a: 1, list: []}"},
		{name: "an added item", spec: "{a: 1, list: [{b: x}, {b: z}]}"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var want, live kube.Object
			expect.NoError(t, yaml.Unmarshal([]byte("{spec: "+shipped+"}"), &want.Object))
			text := "{spec: " + test.spec + ", metadata: {managedFields: [{manager: helm}, " + test.writer + "]}}"
			expect.NoError(t, yaml.Unmarshal([]byte(text), &live.Object))
			expect.Equal(t, plainlyUnedited(&want, &live), test.want)
		})
	}
}
