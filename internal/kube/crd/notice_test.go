package crd_test

import (
	"fmt"
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube/crd"
)

func TestNoticesReadDescriptions(t *testing.T) {
	t.Parallel()
	const (
		plain   = "Mode is how it runs."
		changed = "Default is `b`. The default was changed from `a` to `b` in v1.18."
	)
	for _, test := range []struct {
		before, after string
		// want is zero if the change must give no notice.
		want   crd.NoticeKind
		quotes string
	}{
		{before: plain, after: plain + " Deprecated: use size.", want: crd.Deprecated, quotes: "Deprecated: use size."},
		{before: plain, after: "Mode is how it runs\nDeprecated: use size", want: crd.Deprecated},
		{before: plain, after: "Deprecated. Use size.", want: crd.Deprecated, quotes: "Deprecated. Use size."},
		{before: "", after: "Mode (deprecated) is how it runs.", want: crd.Deprecated},
		{before: plain, after: "Mode has been deprecated in favour of size.", want: crd.Deprecated},
		{before: plain, after: "This field will be removed in a future release.", want: crd.Deprecated},
		{before: plain, after: "As of 0.46.0, the `a` type is deprecated.", want: crd.Deprecated},
		{before: plain, after: "It is now set in `Pool` resources and this option is ignored.", want: crd.Ignored},
		{before: plain, after: "Since 2.0, clusters with a mode are not supported anymore.", want: crd.Ignored},
		{before: plain, after: "No longer used.", want: crd.Ignored},
		{before: plain, after: "This field has no effect.", want: crd.Ignored},
		{before: plain, after: "Ignored since 2.0.", want: crd.Ignored},
		{before: "Deprecated: use size.", after: "This field is deprecated and will be ignored.", want: crd.Ignored},
		{before: "Ignored if size is set.", after: "This field is ignored.", want: crd.Ignored},
		{before: "`a` is deprecated.", after: "`a` and `b` are deprecated.", want: crd.Deprecated},
		{before: "Default is `a` for now.", after: changed, want: crd.NewDefault,
			quotes: "The default was changed from `a` to `b` in v1.18."},
		{before: "Defaults to 3.", after: "Defaults to 5.", want: crd.NewDefault, quotes: "Defaults to 5."},
		{before: plain, after: "It now defaults to b.", want: crd.NewDefault},

		{before: "Deprecated: use size.", after: "This field is deprecated, please use size."},
		{before: "A deprecated way to run.", after: "Deprecated: use size."},
		{before: "No longer used.", after: "Deprecated: this field is ignored."},
		{before: plain, after: plain + " Ignored if size is set."},
		{before: plain, after: plain + " This field is ignored on Windows."},
		{before: plain, after: plain + " Blank lines are ignored."},
		{before: plain, after: plain + " It replaces the deprecated size."},
		{before: plain, after: plain + " The size field is deprecated."},
		{before: plain, after: plain + " It is no longer required, and is not deprecated."},
		{before: plain, after: plain + " Pods will be removed in order."},
		{before: plain, after: plain + " Defaults to `a`."},
		{before: plain, after: plain + " The default can be changed in the operator's settings."},
		{before: "Defaults to 60s.", after: "The default is `1m`."},
		{before: "Defaults to the name.", after: "Defaults to a name."},
		{before: changed, after: "Default is `b`. In v1.18 the default changed from `a` to `b`."},
	} {
		version := func(description string) *crd.Version {
			spec := fmt.Sprintf("properties: {size: {type: integer}, mode: {type: string, description: %q}}", description)
			parsed, err := crd.Parse(checktest.CRD(t, "example.com", checktest.Version{Spec: spec}))
			if err != nil {
				t.Fatal(err)
			}
			return parsed.Storage
		}
		var got crd.Notice
		if found := crd.Notices(version(test.before), version(test.after)); len(found) > 0 {
			got = found[0]
		}
		if got.Kind != test.want || test.quotes != "" && got.Sentence != test.quotes {
			t.Errorf("%q to %q: got kind %d and %q, want kind %d", test.before, test.after, got.Kind, got.Sentence, test.want)
		}
	}
}
