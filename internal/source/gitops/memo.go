package gitops

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"sync"

	"opgrade.dev/opgrade/internal/kube"
)

// specOf decodes an object's spec, once for all units and trees that share the object. What the result points to must
// not be changed.
func specOf[T any](e *Expander, o *kube.Object) (T, error) {
	spec, err := e.specs.Get(o, func() (any, error) {
		var spec T
		err := decodeInto(o.Object["spec"], &spec)
		return spec, err
	})
	return spec.(T), err
}

// sumOf returns the SHA-256 of data in hexadecimal.
func sumOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// digestOf hashes values that came from JSON or YAML.
func digestOf(values ...any) string { return sumOf(toJSON(values)) }

func toJSON(value any) []byte {
	data, _ := json.Marshal(value) // What was decoded from JSON or YAML encodes again.
	return data
}

// lazyRegexp compiles an expression on first use, so that the commands that expand nothing start no later.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
