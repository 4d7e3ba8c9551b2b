package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/release/history"
)

func TestPolicyReportsAMismatchAsAConflict(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	first := cogRelease{version: "1.0.0"}
	g.publish(first)
	g.govern()
	g.await("is=Compliant installed=cog.v1.0.0;")

	g.kubectl("set", "image", deployment, "*=example.com/cog:0.9.0")
	g.publish(first, cogRelease{version: "2.0.0", edges: "replaces: cog.v1.0.0"})
	g.await("pending=cog.v2.0.0:Held", "conflict")

	status := decode[history.InstallationStatus](t, g.opgrade(0, "status", "cog", "-o", "json").stdout)
	if !status.Mismatched || status.Warnings == nil || status.CertificateDue {
		t.Errorf("want a mismatch with a warning, and no certificate due: %+v", status)
	}
}
