package plan

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// SecretValues returns the values that the installation's Secrets have, had, or are about to get.
func (in Input) SecretValues() kube.SecretValues {
	objects := slices.Clone(in.Release.Objects)
	if in.Past.Base != nil {
		objects = append(objects, in.Past.Base.Objects...)
	}
	for _, index := range append([]map[kube.ID]*kube.Object{in.Live, in.Past.Saved}, in.Past.Attempts...) {
		objects = slices.AppendSeq(objects, maps.Values(index))
	}
	return kube.SecretValuesOf(objects)
}

// HideSecrets takes Secret values out of the parts of a plan that repeat a server's words. Admission control can
// read a Secret, and quote it in what it says about any object.
func (p *Plan) HideSecrets(secrets kube.SecretValues) {
	p.Secrets = secrets
	for i, f := range p.Findings {
		if f.Check == check.Rejected || f.Check == check.Unchecked {
			p.Findings[i].Message = secrets.Hide(f.Message)
		}
	}
	for i, note := range p.Notes {
		p.Notes[i] = secrets.Hide(note)
	}
}

// Hiding returns a Progress that takes Secret values out of each event's detail.
func (p Progress) Hiding(secrets kube.SecretValues) Progress {
	return func(e Event) { p.Report(e.Step, secrets.Hide(e.Detail)) }
}

// withheld stands for what the server says about a Secret. Hiding the values would not be enough there, because
// admission control is sent them and can quote any part in any form.
const withheld = "its message may quote the Secret and is withheld: " +
	"`kubectl apply --server-side --dry-run=server` shows it"

// shownWarnings returns the server's warnings about an object as a plan may hold them.
func shownWarnings(id kube.ID, warnings []string) []string {
	if id.Type() == kube.Secret && len(warnings) > 0 {
		return []string{withheld}
	}
	return warnings
}

// shown returns a value as a plan may hold it. A Secret's annotations are hidden too, because
// deploy tools keep copies of the whole object there.
func shown(id kube.ID, path string, value any) any {
	if value == nil || id.Type() != kube.Secret || path == "" || path == "type" || path == "immutable" ||
		strings.HasPrefix(path, "metadata.labels") {
		return value
	}
	return kube.Hidden
}

// Refusal words the server's refusal of a write. The server may quote what it was sent, so
// of a Secret only the kind of error and the fields are repeated.
func Refusal(id kube.ID, err error) string {
	message := err.Error()
	var status *apierrors.StatusError
	if id.Type() != kube.Secret || !errors.As(err, &status) {
		if _, unknown, found := strings.Cut(message, "strict decoding error: "); found {
			return unknown // What comes before is the whole object.
		}
		return message
	}
	message = "the server refused it (" + cmp.Or(string(status.ErrStatus.Reason), "Invalid") + ")"
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			if cause.Field != "" {
				message += " at " + cause.Field
			}
		}
	}
	return message + "; " + withheld
}

// SecretFault names what is wrong with a Secret's values, or returns "". The server would say it by quoting them.
func SecretFault(o *kube.Object) string {
	if o == nil || kube.TypeOf(o) != kube.Secret {
		return ""
	}
	for _, field := range []string{"data", "stringData"} {
		values := kube.Map(o.Object, field)
		if values == nil && o.Object[field] != nil {
			return field + " must be a map of keys to values"
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, isText := values[key].(string)
			if !isText && values[key] != nil {
				return fmt.Sprintf("%s[%q] must be text, so it needs quotes", field, key)
			} else if _, err := base64.StdEncoding.DecodeString(text); err != nil {
				return fmt.Sprintf("%s[%q] is not base64; plain text goes under stringData", field, key)
			}
		}
	}
	return ""
}
