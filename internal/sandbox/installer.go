package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// An installer is a source from which kube-apiserver, etcd and kubectl can be downloaded.
type installer struct {
	name string
	// fetch puts the programs in a folder below dir, and returns that folder.
	fetch func(ctx context.Context, dir string) (string, error)
}

func condaForge(micromamba string) installer {
	return installer{name: "conda-forge", fetch: func(ctx context.Context, dir string) (string, error) {
		prefix := filepath.Join(dir, "env")
		cmd := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
		cmd.WaitDelay = time.Second
		output, err := cmd.CombinedOutput()
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if err != nil {
			return "", fmt.Errorf("micromamba: %w: %s", err, bytes.TrimSpace(output))
		}
		return filepath.Join(prefix, "bin"), nil
	}}
}

// envtestDownload returns an installer that uses the release index at indexURL, or envtest's default index if indexURL
// is empty.
func envtestDownload(indexURL string, progress io.Writer) installer {
	return installer{name: "envtest's releases", fetch: func(ctx context.Context, dir string) (string, error) {
		env := &envtest.Environment{
			UseExistingCluster:           new(false),
			DownloadBinaryAssets:         true,
			DownloadBinaryAssetsVersion:  kubernetesVersion,
			DownloadBinaryAssetsIndexURL: indexURL,
			BinaryAssetsDirectory:        dir,
			// envtest downloads only as the first step of Start, and would then run the programs without a watchdog.
			// With --version, etcd exits immediately, which ends Start right after the download.
			ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{Args: []string{"--version"}, DataDir: dir}},
		}
		var err error
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, err = env.Start()
		}()
		select {
		case <-done:
		case <-ctx.Done():
			// envtest cannot be cancelled. Wait for it, or it would keep writing to dir after this function returns.
			_, _ = fmt.Fprintln(progress, "Finishing the download first. Press Ctrl-C again to quit at once.")
			<-done
		}
		if env.ControlPlane.KubectlPath == "" {
			return "", cmp.Or(ctx.Err(), err)
		}
		return filepath.Dir(env.ControlPlane.KubectlPath), nil
	}}
}
