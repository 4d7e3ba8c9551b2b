package preview

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

func TestWhatBecomesOfAnInstance(t *testing.T) {
	t.Parallel()
	rules, err := migration.Parse("rules", []byte(`{format: 1, group: example.com, kind: Knob, steps: [
    {version: 2.0.0, do: [{move: spec.a, to: spec.b}]}, {version: 3.0.0, do: [{set: spec.c, value: 3}]}]}`))
	expect.NoError(t, err)
	const unmanaged = "opgrade.dev/management-state: unmanaged"
	for name, row := range map[string]struct {
		annotations, spec, behind string
		want                      string
	}{
		"it counts as installed":      {"", "a: 1", "", "map[a:1 c:3]; warns 0; behind map[]"},
		"it has a version":            {"opgrade.dev/version: 1.0.0", "a: 1", "", "map[b:1 c:3]; warns 0; behind map[]"},
		"a move drops its value":      {"opgrade.dev/version: 1.0.0", "a: 1, b: 2", "", "map[b:2 c:3]; warns 1; behind map[]"},
		"it is left behind":           {unmanaged, "a: 1", "", "it is unmanaged; warns 0; behind map[u:2.0.0]"},
		"it is left behind again":     {unmanaged, "a: 1", "1.0.0", "it is unmanaged; warns 0; behind map[u:1.0.0]"},
		"it catches up, once written": {"", "a: 1", "1.0.0", "map[b:1 c:3]; warns 0; behind map[u:1.0.0]"},
		"its version is unknown":      {"", "a: 1", "unknown", "it has no version; warns 0; behind map[u:]"},
		"it has caught up":            {"opgrade.dev/version: 3.0.0", "b: 1", "1.0.0", "; warns 0; behind map[]"},
	} {
		m, err := NewMigration(rules, "", source.Release{Version: "2.0.0"}, source.Release{Version: "3.0.0"})
		expect.NoError(t, err)
		if row.behind != "" {
			m.Behind = map[types.UID]string{"u": strings.TrimPrefix(row.behind, "unknown")}
		}
		migrated, got := m.Migrate(checktest.Object(t,
			fmt.Sprintf("{apiVersion: example.com/v1, kind: Knob, metadata: {name: k, uid: u, annotations: {%s}}, spec: {%s}}", row.annotations, row.spec)))
		if migrated != nil {
			got = fmt.Sprint(migrated.Object["spec"])
		}
		if got = fmt.Sprintf("%s; warns %d; behind %v", got, len(m.Warnings()), m.StillBehind()); got != row.want {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
	}
}
