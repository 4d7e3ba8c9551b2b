package olmtest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const patience = time.Minute

// serve runs opm as a catalog server until the test ends, and returns its address. The catalog embeds the bundles, so
// no image is pulled.
func serve(t testing.TB, bundles []Bundle) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "catalog.json"), FileBasedCatalog(bundles), 0o600); err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	_, port, _ := net.SplitHostPort(address)
	opm := exec.CommandContext(t.Context(), "opm", "serve", dir, "--port", port, "--pprof-addr", "", "--termination-log", os.DevNull,
		"--cache-dir", t.TempDir(), "--cache-enforce-integrity=false")
	var output bytes.Buffer
	opm.Stderr = &output
	if err := opm.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = opm.Wait(); t.Failed() {
			t.Logf("opm: %s", &output)
		}
	})
	sandboxtest.Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			connection.Close()
		}
		return err
	})
	return address
}

// FileBasedCatalog returns a catalog that embeds the bundles.
func FileBasedCatalog(bundles []Bundle) []byte {
	type record = map[string]any
	var catalog []byte
	entries := map[string][]record{}
	for _, b := range bundles {
		var skips []string
		for _, version := range b.Skips {
			skips = append(skips, b.nameOf(version))
		}
		entries[b.Package] = append(entries[b.Package], record{"name": b.Name(), "replaces": b.nameOf(b.Replaces), "skips": skips})
		properties := append(b.properties(),
			property{"olm.bundle.object", record{"data": asJSON(b.CSV())}}, property{"olm.bundle.object", record{"data": asJSON(b.CRD())}})
		catalog = append(catalog, asJSON(record{"schema": "olm.bundle", "package": b.Package, "name": b.Name(), "properties": properties})...)
	}
	for pkg := range entries {
		catalog = append(catalog, asJSON(record{"schema": "olm.package", "name": pkg, "defaultChannel": Channel})...)
		catalog = append(catalog, asJSON(record{"schema": "olm.channel", "package": pkg, "name": Channel, "entries": entries[pkg]})...)
	}
	return catalog
}

func (o *OLM) awaitConnection(t testing.TB, catalog client.ObjectKey, address string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		var source olm.CatalogSource
		if err := o.Client.Get(t.Context(), catalog, &source); err != nil {
			return err
		}
		if state := source.Status.GRPCConnectionState; state == nil || state.Address != address || state.LastObservedState != "READY" {
			return fmt.Errorf("OLM has not connected to %s: %+v", address, state)
		}
		return nil
	})
}
