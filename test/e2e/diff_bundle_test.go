package e2e

import "testing"

func TestDiffTakesWatchNamespaceIfEitherSideIsABundle(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	manifests, bundle := w.file(cogs, operator), w.bundle(cogRelease{version: "1.0.0"})
	w.opgrade(0, "diff", manifests, bundle, "--watch-namespace", "$NS")
	w.opgrade(0, "diff", bundle, manifests, "--watch-namespace", "$NS")
	wantText(t, w.opgrade(1, "diff", manifests, manifests, "--watch-namespace", "$NS").stderr, "no source is one")
}
