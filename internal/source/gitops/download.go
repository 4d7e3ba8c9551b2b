package gitops

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"

	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// maxUnpacked limits the size of another repository or of an artifact, once it has been unpacked.
const maxUnpacked = 512 << 20

// downloader is the package's only way to the network. Each method checks the host before it looks in the cache, so
// that a result does not depend on what an earlier run was allowed to do.
type downloader struct {
	allowed allowList
	cache   cache
	// environment is that of the Expander.
	environment string

	indexes  memo.Map[string, *repositoryIndex]
	unpacked memo.Map[string, *files]
	clients  memo.Map[string, oci.Client]

	mutex     sync.Mutex
	temporary []string
	opened    []*repositoryIndex
}

// tempDir returns a new folder that lasts until close.
func (d *downloader) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "opgrade-source-")
	if err == nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.temporary = append(d.temporary, dir)
	}
	return dir, err
}

func (d *downloader) close() (err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, index := range d.opened {
		index.save()
	}
	for _, dir := range d.temporary {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// file downloads an HTTP or HTTPS URL.
func (d *downloader) file(ctx context.Context, address string) (manifest.File, error) {
	file := manifest.File{Name: manifest.Name(address)}
	_, err := d.allowed.parse(address)
	if err == nil {
		file.Data, err = d.cache.latest(address, func() ([]byte, error) {
			downloaded, err := manifest.Download(ctx, address, d.allowed.guard(http.DefaultTransport))
			return downloaded.Data, err
		})
	}
	return file, about(file.Name, err)
}

// about puts the name of a source before an error that does not start with it.
func about(name string, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), name) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// chartAddress names a chart in a Helm repository or below a path of a registry.
type chartAddress struct {
	repository, name string
	// version may be a range. If it is empty, the newest version is used.
	version   string
	plainHTTP bool
}

func (a chartAddress) String() string {
	return fmt.Sprintf("chart %s %s in %s", a.name, cmp.Or(a.version, "*"), manifest.Name(a.repository))
}

// chart returns a chart's archive.
func (d *downloader) chart(ctx context.Context, at chartAddress) ([]byte, error) {
	u, err := d.allowed.parse(at.repository)
	if err != nil {
		return nil, about(at.String(), err)
	}
	version := cmp.Or(at.version, "*")
	if u.Scheme == "oci" {
		pulled, err := d.pull(ctx, artifactAddress{
			repository: u.JoinPath(at.name).String(), mediaTypes: chartMediaTypes, plainHTTP: at.plainHTTP,
		}.at(version))
		return pulled.data, err
	}
	data, err := d.indexedChart(ctx, at.repository, at.name, version)
	return data, about(at.String(), err)
}

// chartDigest identifies the content of a chart. It reads the archive only if the repository's index has no digest.
func (d *downloader) chartDigest(ctx context.Context, at chartAddress) (string, error) {
	if u, err := d.allowed.parse(at.repository); err == nil && u.Scheme != "oci" {
		ref, digest, err := d.findInIndex(ctx, at.repository, at.name, cmp.Or(at.version, "*"))
		if err != nil || digest != "" && !oci.IsRef(ref) {
			return digest, err
		}
	}
	archive, err := d.chart(ctx, at)
	return sumOf(archive), err
}

// fromRepository returns the download of a file of a Helm repository.
func (d *downloader) fromRepository(ctx context.Context, repository, ref string) func() ([]byte, error) {
	return func() ([]byte, error) {
		file, err := chart.Download(ctx, repository, ref, d.allowed.guard)
		return file.Data, err
	}
}

func (d *downloader) findInIndex(ctx context.Context, repository, name, version string) (ref, digest string, _ error) {
	repository = strings.TrimSuffix(repository, "/")
	index, err := d.indexes.Get(repository, func() (*repositoryIndex, error) {
		data, err := d.cache.latest(repository+" index.yaml", d.fromRepository(ctx, repository, "index.yaml"))
		if err != nil {
			return nil, err
		}
		index := newRepositoryIndex(&d.cache, d.environment, data)
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.opened = append(d.opened, index)
		return index, nil
	})
	if err != nil {
		return "", "", err
	}
	return index.find(name, version)
}

func (d *downloader) indexedChart(ctx context.Context, repository, name, version string) ([]byte, error) {
	ref, digest, err := d.findInIndex(ctx, repository, name, version)
	repository = strings.TrimSuffix(repository, "/")
	switch {
	case err != nil:
		return nil, err
	case oci.IsRef(ref):
		address := artifactAddress{repository: ref, mediaTypes: chartMediaTypes}
		if i := strings.LastIndex(ref, ":"); i > strings.LastIndex(ref, "/") {
			address.repository, address.tag = ref[:i], ref[i+1:]
		}
		pulled, err := d.pull(ctx, address)
		return pulled.data, err
	case digest == "":
		return d.cache.latest(repository+" "+ref, d.fromRepository(ctx, repository, ref))
	}
	return d.cache.byDigest(repository, digest, d.fromRepository(ctx, repository, ref))
}

// unpack returns the files of a gzipped tar archive.
func (d *downloader) unpack(origin string, archive []byte) (*files, error) {
	return d.unpacked.Get(origin+" "+sumOf(archive), func() (*files, error) {
		dir, err := d.tempDir()
		if err != nil {
			return nil, err
		}
		if err := extract(archive, dir); err != nil {
			return nil, fmt.Errorf("%s: unpacking: %w", origin, err)
		}
		return openFiles(dir, origin)
	})
}

func extract(archive []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	entries := tar.NewReader(manifest.NewBudget(maxUnpacked).Reader(unzipped))
	declared := manifest.NewBudget(maxUnpacked)
	for range maxFiles {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = declared.Spend(max(header.Size, 0)) // A sparse file is larger than what is read.
		}
		if err == nil {
			err = extractEntry(root, header, entries)
		}
		if err != nil {
			return err
		}
	}
	return errTooManyFiles
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := fromRoot(header.Name)
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}
