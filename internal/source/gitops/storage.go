package gitops

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/source/manifest"
)

var errBrokenLink = errors.New("the link leads to no file in the repository")

// storage holds the files of a tree. The folders in the names that it is given are not links.
type storage interface {
	// mode returns the type of a file, without following it if it is a link.
	mode(name string) (fs.FileMode, error)
	// link returns the text of a symbolic link.
	link(name string) (string, error)
	read(name string) ([]byte, error)
	// list returns the names in a folder, in order.
	list(dir string) ([]string, error)
}

// disk is a folder that holds a tree. It lists each subfolder once and answers from that, because most questions are
// about files that do not exist, such as the other spellings of kustomization.yaml.
type disk struct {
	root     string
	listings memo.Map[string, []fs.DirEntry]
}

func (d *disk) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d *disk) entries(dir string) ([]fs.DirEntry, error) {
	return d.listings.Get(dir, func() ([]fs.DirEntry, error) { return os.ReadDir(d.path(dir)) })
}

func (d *disk) mode(name string) (fs.FileMode, error) {
	entries, err := d.entries(path.Dir(name))
	if err != nil {
		return 0, err
	}
	i, found := slices.BinarySearchFunc(entries, path.Base(name),
		func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
	if !found {
		return 0, syscall.ENOENT
	}
	return entries[i].Type(), nil
}

func (d *disk) link(name string) (string, error) {
	target, err := os.Readlink(d.path(name))
	return filepath.ToSlash(target), err
}

func (d *disk) read(name string) ([]byte, error) {
	file, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxSize+1))
	if len(data) > manifest.MaxSize {
		return nil, TooLarge(io.MultiReader(bytes.NewReader(data), file))
	}
	return data, err
}

func (d *disk) list(dir string) ([]string, error) {
	entries, err := d.entries(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Commit holds the files of a revision that is not checked out.
type Commit struct {
	files    map[string]CommittedFile
	children map[string][]string
}

// CommittedFile is a file, a symbolic link or a Git submodule in a Commit.
type CommittedFile struct {
	IsLink bool
	// Submodule is the commit of a submodule, which is a folder and has no Read.
	Submodule string
	// Read returns the file's content, or the link's text. It must be safe for concurrent use.
	Read func() ([]byte, error)
}

// NewCommit returns the commit with these files, whose names are relative to the root and have forward slashes.
func NewCommit(files map[string]CommittedFile) *Commit {
	c := &Commit{files: files, children: map[string][]string{}}
	for name := range files {
		for isNew := true; isNew && name != path.Dir(name); name = path.Dir(name) {
			siblings := c.children[path.Dir(name)]
			c.children[path.Dir(name)], isNew = append(siblings, path.Base(name)), siblings == nil
		}
	}
	for dir, names := range c.children {
		slices.Sort(names)
		c.children[dir] = slices.Compact(names) // A submodule is added both by itself and for its files.
	}
	return c
}

func (c *Commit) mode(name string) (fs.FileMode, error) {
	switch file, isFile := c.files[name]; {
	case file.IsLink:
		return fs.ModeSymlink, nil
	case file.Submodule != "":
		return fs.ModeDir, nil
	case isFile:
		return 0, nil
	case c.children[name] != nil:
		return fs.ModeDir, nil
	}
	return 0, syscall.ENOENT // The error is that of a disk, because it becomes part of a unit's digest.
}

func (c *Commit) link(name string) (string, error) {
	target, err := c.read(name)
	return string(target), err
}

func (c *Commit) read(name string) ([]byte, error) { return c.files[name].Read() }

func (c *Commit) list(dir string) ([]string, error) { return slices.Clone(c.children[dir]), nil }

// maxLinks limits the links that are followed for one name, so that a loop ends.
const maxLinks = 40

// followLinks returns the name that a link leads to. It looks at nothing outside the root on the way.
func followLinks(s storage, link string) (_ string, err error) {
	var followed []string
	defer func() {
		if err != nil {
			err = unseenError{err, digestOf(followed, unseenVersion(err))}
		}
	}()
	at, rest := path.Dir(link), []string{path.Base(link)}
	for len(rest) > 0 {
		next := path.Join(at, rest[0])
		if rest = rest[1:]; !filepath.IsLocal(next) || strings.Contains(next, `\`) {
			return "", errOutside
		}
		mode, err := s.mode(next)
		if next == "." || err == nil && mode&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		var target string
		if err == nil {
			target, err = s.link(next)
		}
		if followed = append(followed, target); unseenVersion(err) != "" {
			return "", err
		} else if err != nil || len(followed) > maxLinks {
			return "", errBrokenLink
		} else if path.IsAbs(target) || filepath.IsAbs(target) {
			return "", errOutside
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}
