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

	"opgrade.dev/opgrade/internal/release"
)

// hidden stands for a value of a Secret.
const hidden = "(hidden)"

// shown returns a value as a plan may hold it. A Secret's annotations are hidden too, because
// deploy tools keep copies of the whole object there.
func shown(id release.ID, path string, value any) any {
	if value == nil || id.Type() != release.Secret || path == "" || path == "type" || path == "immutable" ||
		strings.HasPrefix(path, "metadata.labels") {
		return value
	}
	return hidden
}

// Refusal words the server's refusal of a write. The server may quote what it was sent, so
// of a Secret only the kind of error and the fields are repeated.
func Refusal(id release.ID, err error) string {
	message := err.Error()
	var status *apierrors.StatusError
	if id.Type() != release.Secret || !errors.As(err, &status) {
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
	return message + "; its message may quote the Secret and is withheld: `kubectl apply --server-side --dry-run=server` shows it"
}

// SecretFault names what is wrong with a Secret's values, or returns "". The server would say it by quoting them.
func SecretFault(o *release.Object) string {
	if o == nil || release.TypeOf(o) != release.Secret {
		return ""
	}
	for _, field := range []string{"data", "stringData"} {
		values := release.Map(o.Object, field)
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
