package inventory

import (
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
)

func TestATargetIsDeployedOnlyOnceItIsSynced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		target, sync string
		want         bool
	}{
		{target: "v2.0.0", sync: "Synced", want: true},
		{target: "2.0.0", sync: "OutOfSync"},
		{target: "2.0.0", sync: "Unknown"},
		{target: "2.*", sync: "Synced"},
	} {
		application := checktest.Object(t, "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, "+
			"status: {sync: {status: "+c.sync+"}}}")
		if got := hasDeployed(application, c.target); got != c.want {
			t.Errorf("%s, %s: got %t", c.target, c.sync, got)
		}
	}
}
