package yamltext

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// edits are texts before and after. The data of the second is written into the first.
func edits() map[string][2]string {
	return map[string][2]string{
		"a value": {
			"---\n# head\nz:    1\n\na: 'x' # line\n# foot\n...\n",
			"---\n# head\nz:    1\n\na: 'y' # line\n# foot\n...\n"},
		"aligned comments": {"a: v1    # one\nbb: 2    # two\n", "a: v2    # one\nbb: 2    # two\n"},
		"a renamed key": {
			"spec:\n    # why\n    \"colour\":   red # warm\n    size: 1\n",
			"spec:\n    # why\n    color:   red # warm\n    size: 1\n"},
		"a renamed key with another value": {"port: 1 # probes\nz: 1\n", "endpoint: h:1 # probes\nz: 1\n"},
		"a removed key":                    {"a: 1\n# about b\nb: 2 # gone\nc: 3\n", "a: 1\n# about b\n# gone\nc: 3\n"},
		"an added key":                     {"a:\n  b: 1\n\n# about c\nc: 2", "a:\n  b: 1\n  d:\n    e: \"yes\"\n\n# about c\nc: 2"},
		"a value that moves down":          {"ca: /x # ours\nz: 1\n", "z: 1\ntls:\n  ca: /x # ours\n"},
		"a map that is emptied":            {"a: # flags\n  b: 1 # one\nc: 2\n", "# flags\n# one\na: {}\nc: 2\n"},
		"a null that is filled":            {"a: # none\nc: 2\n", "a: # none\n  b: 1\nc: 2\n"},
		"flow style":                       {"m: {z: 1, a: [x, 'y']} # flow\nk:   1\n", "m: {z: 1, a: [w, 'y'], b: {c: 2}} # flow\nk:   1\n"},
		"list items": {
			"l:\n- a # one\n- b\n# three\n- c\nm:\n  - x:   1\n",
			"l:\n- a # one\n# three\n- c\nm:\n  - x:   1\n  - z\n"},
		"the first key of an item": {"l:\n- a: 1\n  b:  2\n- c:  3\n", "l:\n- b:  2\n- c:  3\n"},
		"a block of text": {
			"c: | # config\n      a: 1  \n\n      # 🙂 inside\n# outside\nd: 1\n",
			"c: | # config\n      b: 1  \n\n      # 🙂 inside\n# outside\nd: 1\n"},
		"both users of an anchor":       {"a: &x\n  k: 1\n  j:  2\nb:\n  <<: *x\n", "a: &x\n  j:  2\nb:\n  <<: *x\n"},
		"one user of an anchor":         {"a: &x\n  k: 1 # one\nb: *x\n", "a: &x\n  k: 2 # one\nb:\n  k: 1\n"},
		"keys of YAML 1.1":              {"on: yes\n8080: x\na: 1\n", "on: yes\n8080: x\na: 2\n"},
		"keys that are the same number": {"-0: a\n0: b\n010: c\n", "-0: a\n0: d\n010: e\n"},
		"escapes of JSON":               {`{"a":"\ud83d\udd27\/"}`, `{"a":"🔧/","b":1}`},
		"JSON":                          {"{\n    \"z\": \"<\",\n    \"a\": 1\n}\n", "{\n    \"z\": \"<\",\n    \"a\": [\n        2\n    ]\n}\n"},
	}
}

func mustParse(t interface{ Fatal(...any) }, text string) *Document {
	document, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestWithChangesOnlyWhatItMust(t *testing.T) {
	for name, edit := range edits() {
		for _, newline := range []string{"\n", "\r\n"} {
			before, want := strings.ReplaceAll(edit[0], "\n", newline), strings.ReplaceAll(edit[1], "\n", newline)
			got, err := mustParse(t, before).With(mustParse(t, want).Data)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, %q: %v (-want +got):\n%s", name, newline, err, diff)
			}
		}
	}
}

func anyMap(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c", "d.e", "no", "# x"}), anyValue(depth), 0, 4)
}

func anyValue(depth int) *rapid.Generator[any] {
	leaf := rapid.SampledFrom([]any{nil, true, int64(1), 1.5, "", "x", "1", "yes", "a: b\n# c\n", " a\n\n", "\n", "- x", "\ta\nb"})
	if depth == 0 {
		return leaf
	}
	return rapid.OneOf(leaf, anyMap(depth-1).AsAny(), rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny())
}

func TestWithReachesAnyDataFromAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := yaml.Marshal(anyMap(3).Draw(t, "before"))
		want := anyMap(3).Draw(t, "after")
		got, err := mustParse(t, "# head\n"+string(text)).With(want)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, mustParse(t, got).Data); diff != "" || !strings.Contains(got, "# head") {
			t.Fatalf("%s\nin\n%s", diff, got)
		}
	})
}

// FuzzWith looks for a panic, or for a text that does not hold the data that was asked for.
func FuzzWith(f *testing.F) {
	for _, edit := range edits() {
		f.Add(edit[0], edit[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		from, fromErr := Parse(before)
		to, toErr := Parse(after)
		if fromErr != nil || toErr != nil {
			return
		}
		if got, err := from.With(to.Data); err == nil && !cmp.Equal(to.Data, mustParse(t, got).Data) {
			t.Errorf("got %q", got)
		}
	})
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, text := range []string{"a: {{ hunter2 }}", "a: *hunter2", "a: !!int hunter2", "a: {null: hunter2}", "a: hunter2: b"} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
