package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	assetsVariable    = "KUBEBUILDER_ASSETS"
	kubernetesVersion = "1.34"
)

// programs holds the absolute paths of the Kubernetes programs.
type programs struct {
	apiServer, etcd, kubectl string
}

func findPrograms(ctx context.Context, progress io.Writer) (programs, error) {
	if dir := os.Getenv(assetsVariable); dir != "" {
		found, err := programsIn(dir)
		if err != nil {
			return programs{}, fmt.Errorf("%s: %w; name a folder with kube-apiserver and etcd, "+
				"or unset it to have them installed", assetsVariable, err)
		}
		if found.kubectl == "" {
			found.kubectl, _ = exec.LookPath("kubectl") // The sandbox itself needs none.
		}
		return found, nil
	}
	found, err := cachedPrograms(ctx, progress)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("installing kube-apiserver and etcd: %w; try again, or set %s to a folder that has them",
			err, assetsVariable)
	}
	return found, err
}

// programsIn finds the programs in dir. kubectl is optional, and its path is empty if it is missing.
func programsIn(dir string) (programs, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return programs{}, err
	}
	var found programs
	if found.apiServer, err = exec.LookPath(filepath.Join(dir, "kube-apiserver")); err != nil {
		return programs{}, err
	}
	if found.etcd, err = exec.LookPath(filepath.Join(dir, "etcd")); err != nil {
		return programs{}, err
	}
	found.kubectl, _ = exec.LookPath(filepath.Join(dir, "kubectl"))
	return found, nil
}

func cachedPrograms(ctx context.Context, progress io.Writer) (programs, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return programs{}, err
	}
	name := fmt.Sprintf("kubernetes-%s-%s-%s", kubernetesVersion, runtime.GOOS, runtime.GOARCH)
	dir := filepath.Join(cache, "opgrade", name)
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		return installOnce(ctx, dir, progress, condaForge(micromamba))
	}
	return installOnce(ctx, dir, progress, envtestDownload("", progress))
}

// installOnce installs the programs into dir unless they are already there. It holds a file lock against other
// processes, and creates dir with a single rename. An interrupted installation leaves only temporary files, which the
// next one removes.
func installOnce(ctx context.Context, dir string, progress io.Writer, from installer) (programs, error) {
	if found, ok := installed(dir); ok {
		return found, nil
	}
	_, _ = fmt.Fprintf(progress, "Installing kube-apiserver, etcd and kubectl from %s into %s. "+
		"This happens once, and can take a few minutes.\n", from.name, dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return programs{}, err
	}
	unlock, err := lock(ctx, dir+".lock")
	if err != nil {
		return programs{}, err
	}
	defer unlock()
	if found, ok := installed(dir); ok {
		return found, nil
	}
	if err := install(ctx, dir, from); err != nil {
		return programs{}, err
	}
	return programsIn(dir)
}

func installed(dir string) (programs, bool) {
	found, err := programsIn(dir)
	return found, err == nil && found.kubectl != ""
}

func install(ctx context.Context, dir string, from installer) error {
	scratch := dir + ".partial"
	if err := emptyFolder(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// A download started by a killed process may still be running, so each download gets its own folder.
	download, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}
	bin, err := from.fetch(ctx, download)
	if err != nil {
		return err
	}
	found, ok := installed(bin)
	if !ok {
		return fmt.Errorf("%s did not supply all of kube-apiserver, etcd and kubectl", from.name)
	}
	// Keep only the three programs. The downloaded packages are several times larger.
	wanted := filepath.Join(scratch, "wanted")
	if err := moveInto(wanted, found.apiServer, found.etcd, found.kubectl); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(wanted, dir)
}

func emptyFolder(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

func moveInto(dir string, files ...string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Rename(file, filepath.Join(dir, filepath.Base(file))); err != nil {
			return err
		}
	}
	return nil
}
