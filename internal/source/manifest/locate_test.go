package manifest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestLocated(t *testing.T) {
	const item = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s"}}`
	a, b := fmt.Sprintf(item, "a"), fmt.Sprintf(item, "b")
	for _, test := range []struct {
		name, text string
		want       [][]int
	}{
		{name: "documents", text: "# Comment\n" + a + "\n---\n\n" + b, want: [][]int{{2}, {5}}},
		{name: "identical copies", text: a + "\n---\n" + a, want: [][]int{{1, 3}}},
		{
			name: "a YAML list",
			text: "---\napiVersion: v1\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: a\n" +
				"    finalizers:\n    - x\n- " + b + "\nkind: List\n",
			want: [][]int{{4}, {10}},
		},
		{name: "a JSON list", text: `{"kind": "List",` + "\n" + `"items": [` + "\n" + a + ",\n\n" + b + "]}", want: [][]int{{3}, {5}}},
		{name: "a list in flow style", text: "\nkind: List\nitems: [" + a + ", " + b + "]", want: [][]int{{2}, {2}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			objects, locations, err := Reader{Stdin: strings.NewReader(test.text)}.Located(t.Context(), "-")
			if err != nil {
				t.Fatal(err)
			}
			got := make([][]int, len(objects))
			for i, o := range objects {
				for _, location := range locations[o] {
					got[i] = append(got[i], location.Line)
				}
			}
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got the lines %v, want %v", got, test.want)
			}
		})
	}
}

func TestObjectsBuildsTheKustomizationsInsideAFolder(t *testing.T) {
	dir := folder(t, map[string]string{
		"plain.yaml":                  configMap("plain"),
		"sub/kustomization.yaml":      "{resources: [base], namePrefix: my-}",
		"sub/unlisted.yaml":           "not an object",
		"sub/base/kustomization.yaml": "resources: [a.yaml]",
		"sub/base/a.yaml":             configMap("a"),
	})
	objects, err := Reader{}.Objects(t.Context(), dir+"/")
	wantNames(t, objects, err, "plain", "my-a")
}
