package gitops

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"opgrade.dev/opgrade/internal/memo"
)

var errOffline = errors.New("not in the cache; run once without --offline")

// cache keeps downloads on disk. Content is stored under its SHA-256, and verified when it is read. A name, such as the
// URL of an index, is stored as a pointer to its latest content. Failing to write the cache is never an error.
type cache struct {
	// dir is empty if there is no place for a cache.
	dir     string
	offline bool
	once    memo.Map[string, []byte]
}

var sha256Digest = lazyRegexp(`^[0-9a-f]{64}$`)

// byDigest returns the content with that SHA-256, and downloads it only if the cache lacks it. The source says where
// from, so that one server's failure is not taken for another's.
func (c *cache) byDigest(source, digest string, download func() ([]byte, error)) ([]byte, error) {
	sum := strings.TrimPrefix(strings.ToLower(digest), "sha256:")
	return c.once.Get(source+"@"+sum, func() ([]byte, error) {
		if data, found := c.readContent(sum); found {
			return data, nil
		} else if c.offline {
			return nil, errOffline
		}
		data, err := download()
		if err != nil {
			return nil, err
		}
		if got := sumOf(data); got != sum {
			return nil, fmt.Errorf("the download has the sha256 %s, and should have %s; do not use it", got, sum)
		}
		c.write("sha256", sum, data)
		return data, nil
	})
}

// latest returns content that may change, such as an index. It downloads once in a run, or never when offline.
func (c *cache) latest(name string, download func() ([]byte, error)) ([]byte, error) {
	return c.once.Get(name, func() ([]byte, error) {
		if c.offline {
			if data, found := c.readNamed(name); found {
				return data, nil
			}
			return nil, errOffline
		}
		data, err := download()
		if err == nil {
			sum := sumOf(data)
			c.write("sha256", sum, data)
			c.write("names", sumOf([]byte(name)), []byte(sum))
		}
		return data, err
	})
}

// fixed returns content that never changes under its name, such as the files of a commit.
func (c *cache) fixed(name string, download func() ([]byte, error)) ([]byte, error) {
	if data, found := c.readNamed(name); found {
		return data, nil
	}
	return c.latest(name, download)
}

// kindsFolder holds the Kinds of each render, under a hash of its inputs.
const kindsFolder = "kinds"

// read returns nil if the folder has no file of that name.
func (c *cache) read(folder, name string) []byte {
	if c.dir == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(c.dir, folder, name))
	return data
}

func (c *cache) readNamed(name string) (data []byte, found bool) {
	sum, _ := os.ReadFile(filepath.Join(c.dir, "names", sumOf([]byte(name)))) // An empty sum is not found.
	return c.readContent(string(sum))
}

func (c *cache) readContent(sum string) (data []byte, found bool) {
	if c.dir == "" || !sha256Digest().MatchString(sum) {
		return nil, false
	}
	data, err := os.ReadFile(filepath.Join(c.dir, "sha256", sum))
	return data, err == nil && sumOf(data) == sum
}

// write replaces a file in one step, because several runs may share the cache.
func (c *cache) write(folder, name string, data []byte) {
	folder = filepath.Join(c.dir, folder)
	if c.dir == "" || os.MkdirAll(folder, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(folder, ".partial-")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), filepath.Join(folder, name)) != nil {
		os.Remove(file.Name())
	}
}
