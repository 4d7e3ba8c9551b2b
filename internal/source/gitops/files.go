package gitops

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/memo"
)

// maxFiles limits the files of one folder with its subfolders, of one build and of one archive.
const maxFiles = 100_000

var (
	errOutside      = errors.New("it leads out of the repository, where opgrade reads nothing")
	errTooManyFiles = fmt.Errorf("more than %d files; check for links or bases that repeat a folder", maxFiles)
)

// files is the only way in which the package reads a repository or an artifact. Names are relative to its root, with
// forward slashes. Neither ".." nor a symbolic link leads out of the root, or into .git, which may hold credentials.
type files struct {
	storage storage
	// root is the folder that holds the files, if they are on disk.
	root string
	// origin names a downloaded repository or artifact. It is empty for the tree under review.
	origin string
	// hides, if set, reports the files that count as missing.
	hides func(name string) bool

	nodes    *memo.Map[string, node]
	contents *memo.Map[string, content]

	// An artifact that is assembled from other sources has no storage. It has the original of each file in copies, and the
	// names in each folder in children.
	copies   map[string]copied
	children map[string][]string
}

// node is a file or folder.
type node struct {
	// name is the node's name after following links.
	name  string
	isDir bool
}

// content is a file's data and their SHA-256.
type content struct {
	data []byte
	sum  string
}

// placedFile is a file's content with its name in messages.
type placedFile struct {
	content
	label string
	// at is the zero Position unless the file is in the tree under review.
	at Position
}

func (f *files) placed(name string, file content) placedFile {
	return placedFile{content: file, label: f.label(name), at: f.position(name, 1)}
}

func contentOf(data []byte) content { return content{data: data, sum: sumOf(data)} }

func openFiles(dir, origin string) (*files, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	f := newFiles(&disk{root: root})
	f.root, f.origin = root, origin
	return f, err
}

func newFiles(s storage) *files {
	return &files{storage: s, nodes: &memo.Map[string, node]{}, contents: &memo.Map[string, content]{}}
}

// fromRoot cleans a path that the tools take to start at a source's root, with or without a leading slash.
func fromRoot(name string) string { return path.Join(".", name) }

// label returns the name to use for a file in messages.
func (f *files) label(name string) string {
	if original, isCopy := f.copies[name]; isCopy {
		return original.source.label(original.name)
	}
	if f.origin == "" {
		return name
	}
	return f.origin + "//" + name
}

// position returns the zero Position for a file that is not in the tree under review.
func (f *files) position(name string, line int) Position {
	if original, isCopy := f.copies[name]; isCopy {
		return original.source.position(original.name, line)
	}
	if f.origin != "" {
		return Position{}
	}
	return Position{File: name, Line: line}
}

// fault names the file in an error, in place of its path on this machine.
func (f *files) fault(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", f.label(name), err)
}

func (f *files) stat(name string) (node, error) {
	found, err := f.resolve(path.Clean(name))
	if err == nil && !found.isDir && f.hides != nil && f.hides(found.name) {
		err = fmt.Errorf("%w, because the source ignores it", fs.ErrNotExist)
	}
	if err != nil {
		return node{}, f.fault(name, err)
	}
	return found, nil
}

func (f *files) resolve(name string) (node, error) {
	switch {
	case name == ".":
		return node{name: name, isDir: true}, nil
	case !filepath.IsLocal(name) || strings.Contains(name, `\`) || strings.EqualFold(path.Base(name), ".git"):
		return node{}, errOutside
	case f.copies != nil && f.children[name] == nil && f.copies[name].source == nil:
		return node{}, fs.ErrNotExist
	case f.copies != nil:
		return node{name: name, isDir: f.children[name] != nil}, nil
	}
	return f.nodes.Get(name, func() (node, error) {
		parent, err := f.resolve(path.Dir(name))
		if err != nil {
			return node{}, err
		}
		if !parent.isDir {
			return node{}, errors.New("not a folder")
		}
		name := path.Join(parent.name, path.Base(name))
		mode, err := f.storage.mode(name)
		switch {
		case err != nil:
			return node{}, err
		case mode&fs.ModeSymlink != 0:
			return f.follow(name)
		case !mode.IsDir() && !mode.IsRegular():
			return node{}, errors.New("not a regular file")
		}
		return node{name: name, isDir: mode.IsDir()}, nil
	})
}

func (f *files) follow(link string) (node, error) {
	target, err := followLinks(f.storage, link)
	if err != nil {
		return node{}, err
	}
	return f.resolve(target)
}

func (f *files) hasFile(name string) bool {
	if _, err := f.resolve(path.Clean(name)); errors.Is(err, fs.ErrNotExist) {
		return false // Most questions end here, without the cost of an error message.
	}
	found, err := f.stat(name)
	return !errors.Is(err, fs.ErrNotExist) && !found.isDir // Any other error is reported when the file is read.
}

// lacks reports whether a file or folder is known not to exist.
func (f *files) lacks(name string) bool {
	_, err := f.stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// folder returns the name of a folder after following links.
func (f *files) folder(name string) (string, error) {
	found, err := f.stat(name)
	if err == nil && !found.isDir {
		err = f.fault(name, errors.New("not a folder"))
	}
	return found.name, err
}

func (f *files) read(name string) (content, error) {
	found, err := f.stat(name)
	if err != nil {
		return content{}, err
	}
	if original, isCopy := f.copies[found.name]; isCopy {
		return original.source.read(original.name)
	} else if found.isDir {
		return content{}, f.fault(name, errors.New("not a file"))
	}
	return f.contents.Get(found.name, func() (content, error) {
		data, err := f.storage.read(found.name)
		if err != nil {
			return content{}, f.fault(name, err)
		}
		return contentOf(data), nil
	})
}

// walk returns the names of the files below dir, in order. It asks enter about each subfolder. A link that cannot be
// followed is listed as a file, so that it is an error only for a caller that needs it.
func (f *files) walk(dir string, enter func(name string, isLink bool) bool) ([]string, error) {
	var names []string
	visited := 0
	var visit func(dir string, above []string) error
	visit = func(dir string, above []string) error {
		target, err := f.folder(dir)
		if err != nil || slices.Contains(above, target) {
			return err
		}
		entries, err := f.list(target)
		if visited += len(entries); visited > maxFiles {
			err = errTooManyFiles
		} else if err == nil && len(entries) == 0 && f.isSubmodule(target) {
			err = errors.New("this Git submodule is not checked out")
		}
		if err != nil {
			return f.fault(dir, err)
		}
		for _, entry := range entries {
			name := path.Join(dir, entry)
			switch found, err := f.stat(name); {
			case entry == ".git" || errors.Is(err, fs.ErrNotExist):
			case !found.isDir:
				names = append(names, name)
			case enter(name, found.name != path.Join(target, entry)):
				if err := visit(name, append(above, target)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(dir, nil)
	return names, err
}

// list returns the names in a folder, in order and without the folder's own.
func (f *files) list(dir string) ([]string, error) {
	if f.copies == nil {
		return f.storage.list(dir)
	}
	var names []string
	for _, name := range f.children[dir] {
		names = append(names, path.Base(name))
	}
	return slices.Sorted(slices.Values(names)), nil
}

// everyFolder makes walk enter every folder that is not a link or a submodule.
func (f *files) everyFolder(name string, isLink bool) bool { return !isLink && !f.isSubmodule(name) }

func (f *files) isSubmodule(dir string) bool {
	modules, _ := f.read(".gitmodules") // Most repositories have none.
	for line := range strings.Lines(string(modules.data)) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) == "path" && path.Clean(strings.Trim(value, " \t\r\n\"")) == dir {
			return true
		}
	}
	return false
}
