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

// HideSecrets removes Secret values from the parts of a plan that repeat the API server's messages. An admission
// webhook can read a Secret, and quote it in a message about any object.
func (p *Plan) HideSecrets(secrets kube.SecretValues) {
	p.Secrets = secrets
	for i, f := range p.Findings {
		if f.Check == check.Rejected || f.Check == check.RefusedPods || f.Check == check.Unchecked {
			p.Findings[i].Message = secrets.Hide(f.Message)
		}
	}
	for i, note := range p.Notes {
		p.Notes[i] = secrets.Hide(note)
	}
}

// Hiding returns a Progress that removes Secret values from each event's detail.
func (p Progress) Hiding(secrets kube.SecretValues) Progress {
	return func(e Event) { p.Report(e.Step, secrets.Hide(e.Detail)) }
}

// withheld replaces the API server's message about a Secret. Removing the values from the message would not be enough,
// because admission webhooks receive the Secret and can quote any part of it in any encoding.
const withheld = "its message may quote the Secret and is withheld: " +
	"`kubectl apply --server-side --dry-run=server` shows it"

// shownWarnings returns the API server's warnings about an object in the form that is safe to put in a plan.
func shownWarnings(id kube.ID, warnings []string) []string {
	if id.Type() == kube.Secret && len(warnings) > 0 {
		return []string{withheld}
	}
	return warnings
}

// shown returns a value in the form that is safe to put in a plan. A Secret's annotations are hidden like its data,
// because deploy tools keep a copy of the whole object there.
func shown(id kube.ID, path string, value any) any {
	if value == nil || id.Type() != kube.Secret || path == "" || path == "type" || path == "immutable" ||
		strings.HasPrefix(path, "metadata.labels") {
		return value
	}
	return kube.Hidden
}

// Refusal returns the message to show for a write that the API server refused. The server may quote what it was sent,
// so for a Secret the message has only the kind of error and the names of the fields.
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

// SecretFault describes what is wrong with a Secret's values, or returns "". It is checked before the dry run, because
// the API server's own message would quote the values.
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
