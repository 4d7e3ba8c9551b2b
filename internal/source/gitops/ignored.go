package gitops

import (
	"io/fs"
	"path"
	"slices"
	"syscall"
)

// withoutIgnored is a working tree as a commit would have it, without the files and folders that Git ignores.
type withoutIgnored struct {
	storage
	ignored map[string]bool
}

func newWithoutIgnored(s storage, names []string) withoutIgnored {
	ignored := map[string]bool{}
	for _, name := range names {
		ignored[path.Clean(name)] = true
	}
	return withoutIgnored{storage: s, ignored: ignored}
}

func (w withoutIgnored) mode(name string) (fs.FileMode, error) {
	if w.ignored[name] {
		return 0, syscall.ENOENT // The error is that of a disk, because it becomes part of a unit's digest.
	}
	return w.storage.mode(name)
}

func (w withoutIgnored) list(dir string) ([]string, error) {
	names, err := w.storage.list(dir)
	return slices.DeleteFunc(names, func(name string) bool { return w.ignored[path.Join(dir, name)] }), err
}
