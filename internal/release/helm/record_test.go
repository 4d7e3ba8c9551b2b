package helm

import (
	"errors"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
)

func TestTheLaterFormOfAStoredObjectCounts(t *testing.T) {
	t.Parallel()
	const first = "---\n# Source: a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {key: first}\n"
	objects, err := decodeManifest("revision 1", first+strings.Replace(first, "first", "second", 1))
	if err != nil || len(objects) != 1 || kube.Field[string](objects[0].Object, "data", "key") != "second" {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestADamagedRecordIsNotQuoted(t *testing.T) {
	t.Parallel()
	for name, stored := range map[string]string{
		"not base64":      "pass word",
		"not JSON":        "cGFzc3dvcmQ=",
		"without a chart": "eyJpbmZvIjp7fX0=",
		"cut off":         "H4sIAAAAAAAA/6tW",
	} {
		if _, err := decode([]byte(stored)); !errors.Is(err, errDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
