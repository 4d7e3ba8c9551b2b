package controller_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

var catalogPolicies = flag.Int("policies", 200, "the number of policies in BenchmarkCatalogPolicies")

// BenchmarkCatalogPolicies runs the real program with 200 policies on one catalog image, each for a package of its own.
// It reports the requests for the image's manifest once the policies have settled, the controller's peak memory, and
// the time from a policy's change until its status shows the approval, planning and checks included. Use -benchtime=1x.
func BenchmarkCatalogPolicies(b *testing.B) {
	const approvals, quiet = 10, 35 * time.Second
	box := sandboxtest.New(b, sandbox.Options{})
	s := &site{kubeconfig: box.Kubeconfig}
	s.install(b, "--catalogs")
	var err error
	if s.OLM, err = olmtest.InstallCRDs(s.config); err != nil {
		b.Fatal(err)
	}
	var heads, pulls atomic.Int64
	registry := imagetest.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/manifests/") && r.Method == http.MethodHead {
			heads.Add(1)
		} else if strings.Contains(r.URL.Path, "/manifests/") {
			pulls.Add(1)
		}
		registry.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	image := server.Listener.Addr().String() + "/catalog:latest"

	var bundles []olmtest.Bundle
	for i := range *catalogPolicies {
		first := olmtest.Bundle{Package: fmt.Sprint("widget", i), Version: "1.0.0", Fields: []string{"colour"}}
		first.Group = first.Package + ".example.com"
		bundles = append(bundles, first)
		if second := first; i < approvals {
			second.Version, second.Replaces, second.Fields = "2.0.0", "1.0.0", []string{"colour", "size"}
			bundles = append(bundles, second)
		}
	}
	catalog := imagetest.File{Name: "configs/catalog.json", Content: string(olmtest.FileBasedCatalog(bundles))}
	imagetest.Push(b, image, imagetest.Build(b, nil, []imagetest.File{catalog}))
	process := runProgram(b, "controller", "--kubeconfig", box.Kubeconfig, "--as", account)

	var all []handle
	awaitFirst := func(i int) { all[i].awaitInstalled(fmt.Sprint("widget", i, ".v1.0.0")) }
	for i := range *catalogPolicies {
		all = append(all, s.world(b).policy(fmt.Sprint("widget", i), `{upgradeApproval: None, catalog: {image: "`+image+`"}}`))
		if i >= approvals {
			awaitFirst(i - approvals)
		}
	}
	for i := range all {
		awaitFirst(i)
	}

	heads.Store(0)
	pulls.Store(0)
	time.Sleep(quiet) // This is longer than two polls of the catalog.
	b.ReportMetric(float64(heads.Load()), "settled-HEADs")
	b.ReportMetric(float64(pulls.Load()), "settled-pulls")

	var latencies []time.Duration
	for i, p := range all[:min(approvals, len(all))] {
		changed := time.Now()
		p.change("{upgradeApproval: Automatic}")
		p.await("an approval", func(s v1alpha1.OperatorPolicyStatus) bool {
			return s.Pending == nil || s.Pending.Reason == string(approval.Approved)
		})
		latencies = append(latencies, time.Since(changed))
		p.awaitInstalled(fmt.Sprint("widget", i, ".v2.0.0"))
	}
	reportApprovals(b, latencies, process)
}
