package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"opgrade.dev/opgrade/internal/testutil/corpus"
)

func TestDecodeReadsEveryForm(t *testing.T) {
	a, b, aJSON, bJSON := configMap("a"), configMap("b"), configMapJSON("a"), configMapJSON("b")
	stream := a + "---\n" + b
	for name, text := range map[string]string{
		"stream":            stream,
		"no final newline":  strings.TrimSpace(stream),
		"empty documents":   "---\n# one\n---\n\n---\n" + a + "--- # two\nnull\n---\n" + b + "---",
		"directive and end": "%YAML 1.1\n---\n" + a + "...\n---\n" + b + "...\n",
		"CRLF":              strings.ReplaceAll(stream, "\n", "\r\n"),
		"byte-order marks":  byteOrderMark + a + byteOrderMark + "---\n" + byteOrderMark + b,
		"UTF-16":            utf16LE(strings.ReplaceAll(stream, "\n", "\r\n")),
		"indented":          "\n  " + strings.ReplaceAll(a, "\n", "\n  ") + "\n---\n" + b,
		"dashes in a value": a + "data:\n  x: |\n    ---\n    kind: y\n---\n" + b,
		"JSON, joined":      aJSON + bJSON,
		"JSON with tabs":    "\n" + strings.ReplaceAll(aJSON+"\n"+bJSON, "{", "{\n\t"),
		"JSON with braces":  `{"data":{"x":"}\"\\"},` + aJSON[1:] + bJSON,
		"JSON among YAML":   "# comment\n" + aJSON + "\n---\n" + b,
		"flow style":        "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n" + b,
		"List":              `{"apiVersion":"v1","kind":"List","items":[` + aJSON + "," + bJSON + "]}",
		"typed list":        "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]",
		"kind ends in List": a + "---\n{apiVersion: x.io/v1, kind: AllowList, metadata: {name: b}, items: [1]}",
		"equal twice":       stream + "  creationTimestamp: null\n---\n" + aJSON + bJSON,
		"anchors":           a + "  labels: &l {x: z}\n  annotations: {<<: *l, x: w}\n---\n" + b,
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Decode("in", strings.NewReader(text))
			wantNames(t, objects, err, "a", "b")
		})
	}
}

func TestDecodeGivesTheAPIMachinerysValues(t *testing.T) {
	text := configMap("a") + "spec: {i: 1, big: 9007199254740993, huge: 18446744073709551615, f: 0.5, whole: 2.0, e: 1e3, " +
		"octal: 0644, word: yes, date: 2024-01-02, none: null, 80: port, quoted: '1', list: [1, [2]]}"
	var want map[string]any
	if err := utilyaml.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	asJSON, _ := json.Marshal(want)
	for _, input := range []string{text, string(asJSON)} {
		objects, err := Decode("in", strings.NewReader(input))
		wantNames(t, objects, err, "a")
		if diff := cmp.Diff(want, objects[0].Object); diff != "" {
			t.Error(diff)
		}
	}
}

func aliasBomb() string {
	var text strings.Builder
	text.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&text, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text.String()
}

func TestDecodeRefusesBadInput(t *testing.T) {
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
	for name, c := range map[string]struct{ text, want string }{
		"syntax":           {"a: b\nc: d: e\n", "near line 7"},
		"tab":              {"a:\n\tb: c", "a tab as indentation"},
		"no-break space":   {"a:\u00a0b\nc: d", "no-break space"},
		"no kind":          {"apiVersion: v1\nmetadata: {name: x}", "no kind"},
		"no apiVersion":    {"kind: A\nmetadata: {name: x}", "no apiVersion"},
		"no name":          {"apiVersion: v1\nkind: A\nmetadata: {generateName: x-}", "no metadata.name"},
		"number as name":   {configMap("12"), "metadata.name must be a string"},
		"number as label":  {configMap("b") + "  labels: {version: 1.0}", `metadata.labels["version"]`},
		"item of a list":   {"kind: List\nitems: [" + configMapJSON("b") + ", 3]", "item 2: not a Kubernetes object"},
		"text":             {"hunter2", "not a Kubernetes object"},
		"HTML":             {"<!DOCTYPE html>\n<html>: x", "HTML"},
		"binary":           {"\x1f\x8b\x08\x00", "not UTF-8"},
		"cut JSON":         {configMapJSON("b")[:30], "not valid"},
		"no separator":     {configMap("b") + configMap("c"), "put --- between"},
		"two flow maps":    {"{a: b}\n{c: d}", "put --- between"},
		"twice":            {configMap("a") + "data: {x: hunter2}", "ConfigMap/a appears twice with different content, in in.yaml: document 1 (line 1)"},
		"template":         {secret + "{{ hunter2 }}", "template"},
		"value like alias": {secret + "*hunter2", "quote a value"},
		"wrong tag":        {secret + "!!int hunter2", "tag"},
		"null key":         {secret + "{~: hunter2}", "null"},
		"infinity":         {secret + ".inf", ".inf"},
		"alias bomb":       {aliasBomb(), "aliases expand"},
		"long alias":       {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "aliases expand"},
		"alias to itself":  {"a: &a [*a]", "aliases expand"},
		"deep YAML":        {"a: " + strings.Repeat("[", 100_000), "nested too deeply"},
		"deep JSON":        {strings.Repeat(`{"a":`, MaxDepth+1) + "1" + strings.Repeat("}", MaxDepth+1), "nested too deeply"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Decode("in.yaml", strings.NewReader(configMap("a")+"---\n"+c.text))
			wantError(t, err, "in.yaml: document 2 (line 6)", c.want)
		})
	}
}

func TestCommentEndsAtALoneCR(t *testing.T) {
	text := strings.ReplaceAll("# comment\n"+configMap("a"), "\n", "\r")
	objects, err := Decode("in", strings.NewReader(text))
	wantNames(t, objects, err, "a")
	_, err = Decode("in", strings.NewReader(text+"---\r"+text))
	wantError(t, err, "CR alone")
}

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Decode("in", endless('#'))
	wantError(t, err, "in: too large", "64 MiB")
	for _, filler := range []endless{'\n', 'x'} {
		for _, err = range Documents("in", filler) {
			wantError(t, err, "too large")
		}
	}
}

func TestCorpusDecodesAsInKubectl(t *testing.T) {
	for _, file := range []string{"olm/v0.31.0/crds.yaml", "olm/v0.17.0/olm.yaml", "manifests/metallb/v0.14.9.yaml", "manifests/prometheus-operator/v0.53.0.yaml"} {
		data, err := os.ReadFile(filepath.Join(corpus.Path(t, "corpus"), file))
		if err != nil {
			t.Fatal(err)
		}
		var want, got []map[string]any
		for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
			var raw json.RawMessage
			var fields map[string]any
			if decoder.Decode(&raw) != nil {
				break
			}
			if err := utilyaml.Unmarshal(raw, &fields); err == nil && fields != nil {
				want = append(want, fields)
			}
		}
		objects, err := Decode(file, bytes.NewReader(data))
		for _, o := range objects {
			got = append(got, o.Object)
		}
		if err != nil || len(got) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d objects, which differ from the API machinery's %d; error %v", file, len(got), len(want), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		configMap("a") + "---\n# c\n...\n", configMapJSON("a") + configMapJSON("b"), utf16LE(configMap("a")),
		aliasBomb(), "kind: List\nitems: [{}]", `{"a":"\`, "--- {a: b}", " \r\n\t", "%YAML", "# c\ra: b", "\n\n  a: &b c",
	} {
		f.Add([]byte(seed))
	}
	split := func(r io.Reader) (documents []Document) {
		for document := range Documents("in", r) {
			documents = append(documents, document)
		}
		return documents
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if whole, pieces := split(bytes.NewReader(data)), split(iotest.OneByteReader(bytes.NewReader(data))); len(data) < 256 && !reflect.DeepEqual(whole, pieces) {
			t.Errorf("the split depends on how the bytes arrive: %v and %v", whole, pieces)
		}
		objects, _ := Decode("in", bytes.NewReader(data))
		for _, o := range objects {
			if _, err := json.Marshal(o.DeepCopy().Object); err != nil || o.GetName() == "" || o.GetKind() == "" {
				t.Errorf("accepted %v: %v", o, err)
			}
		}
	})
}

func BenchmarkReadOLM(b *testing.B) {
	dir := corpus.Path(b, "corpus/olm/v0.28.0")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := (Reader{}).Release(b.Context(), dir); err != nil {
			b.Fatal(err)
		}
	}
}
