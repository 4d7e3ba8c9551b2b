//go:build unix

package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// scripts returns programs that complain and exit.
func scripts(names ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Mode: 0o755, Data: []byte("#!/bin/sh\necho out of order >&2\n")}
	}
	return files
}

func supplying(names ...string) installer {
	return installer{name: "the test", fetch: func(_ context.Context, dir string) (string, error) {
		return dir, os.CopyFS(dir, scripts(names...))
	}}
}

func expectInstalled(t *testing.T, dir string) {
	t.Helper()
	got, err := filepath.Glob(dir + "*/*")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{dir + "/etcd", dir + "/kube-apiserver", dir + "/kubectl"}, got); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestInstallsOnceForCallersSideBySide(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "programs")
	var fetches atomic.Int32
	counting := installer{fetch: func(ctx context.Context, dir string) (string, error) {
		fetches.Add(1)
		return supplying("etcd", "kube-apiserver", "kubectl", "kubelet").fetch(ctx, dir)
	}}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := installOnce(t.Context(), dir, io.Discard, counting); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	var progress strings.Builder
	if _, err := installOnce(t.Context(), dir, &progress, counting); err != nil {
		t.Fatal(err)
	}
	if fetches.Load() != 1 || progress.Len() > 0 {
		t.Errorf("fetched %d times, and a later call said %q", fetches.Load(), &progress)
	}
	expectInstalled(t, dir)
}

func TestInterruptedInstallationHeals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "programs")
	// These are the files that a killed process and a cache cleaner would leave behind.
	if err := errors.Join(os.CopyFS(dir+".partial", scripts("wanted/etcd")), os.CopyFS(dir, scripts("etcd"))); err != nil {
		t.Fatal(err)
	}
	if _, err := installOnce(t.Context(), dir, io.Discard, supplying("kube-apiserver")); err == nil {
		t.Error("an incomplete download was accepted")
	}
	var progress strings.Builder
	if _, err := installOnce(t.Context(), dir, &progress, supplying("etcd", "kube-apiserver", "kubectl")); err != nil {
		t.Fatal(err)
	}
	expectInstalled(t, dir)
	if !strings.Contains(progress.String(), dir) {
		t.Errorf("the progress %q does not name the folder", &progress)
	}
}

func TestWaitForAnotherInstallationCanBeCancelled(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "programs")
	unlock, err := lock(t.Context(), dir+".lock")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := installOnce(ctx, dir, io.Discard, supplying()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// serveReleases serves a list of envtest's releases at /index. It calls onDownload before it sends the programs.
func serveReleases(t *testing.T, onDownload func()) string {
	t.Helper()
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressor)
	if err := errors.Join(files.AddFS(scripts("etcd", "kube-apiserver", "kubectl")), files.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	releases := http.NewServeMux()
	releases.HandleFunc("/archive", func(w http.ResponseWriter, _ *http.Request) {
		onDownload()
		_, _ = w.Write(archive.Bytes())
	})
	releases.HandleFunc("/index", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `releases: {v%s.1: {envtest-v%[1]s.1-%s-%s.tar.gz: {hash: "%x", selfLink: "http://%s/archive"}}}`,
			kubernetesVersion, runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive.Bytes()), r.Host)
	})
	server := httptest.NewServer(releases)
	t.Cleanup(server.Close)
	silenceEnvtest()
	return server.URL
}

func TestEnvtestDownload(t *testing.T) {
	url := serveReleases(t, func() {})
	dir := filepath.Join(t.TempDir(), "programs")
	if _, err := installOnce(t.Context(), dir, io.Discard, envtestDownload(url+"/missing", io.Discard)); err == nil {
		t.Error("a missing list of releases gave no error")
	}
	if _, err := installOnce(t.Context(), dir, io.Discard, envtestDownload(url+"/index", io.Discard)); err != nil {
		t.Fatal(err)
	}
	expectInstalled(t, dir)
}

func TestCancelledDownloadEndsBeforeTheCallDoes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := filepath.Join(t.TempDir(), "programs")
	if _, err := installOnce(ctx, dir, io.Discard, envtestDownload(serveReleases(t, cancel)+"/index", io.Discard)); err != nil {
		t.Fatal(err)
	}
	expectInstalled(t, dir)
}

func TestStartSaysWhatIsWrongWithThePrograms(t *testing.T) {
	for name, test := range map[string]struct {
		programs []string
		want     string
	}{
		"one is missing": {[]string{"etcd"}, "name a folder with kube-apiserver and etcd"},
		"they exit":      {[]string{"etcd", "kube-apiserver"}, "out of order"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, scripts(test.programs...)); err != nil {
				t.Fatal(err)
			}
			t.Setenv(assetsVariable, dir)
			if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
