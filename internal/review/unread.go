package review

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// unreadChanges returns the YAML files that change and that no unit reads. They may be for another cluster. They may
// also be ignored by mistake, or be deployed in a way that the review did not recognise.
func (r *reviewer) unreadChanges() ([]string, error) {
	root, err := os.OpenRoot(r.head.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names := slices.AppendSeq(r.workingFiles, maps.Keys(r.baseFiles))
	slices.Sort(names)
	var unread []string
	for _, name := range slices.Compact(names) {
		isYAML := (path.Ext(name) == ".yaml" || path.Ext(name) == ".yml") && !strings.HasPrefix(name, ".")
		if _, isRead := r.read.Load(name); isYAML && !isRead && r.changes(root, name) {
			unread = append(unread, name)
		}
	}
	return unread, nil
}

// changes reports whether a regular file differs between the merge base and the working tree.
func (r *reviewer) changes(workingTree *os.Root, name string) bool {
	committed, existed := r.baseFiles[name]
	info, err := workingTree.Lstat(name)
	if exists := err == nil; !exists || !existed {
		return exists != existed
	} else if isLink := info.Mode()&fs.ModeSymlink != 0; isLink || committed.IsLink {
		return isLink != committed.IsLink
	} else if info.Size() > manifest.MaxSize || committed.Submodule != "" {
		return false
	}
	before, _ := committed.Read() // A file that cannot be read counts as empty.
	after, _ := workingTree.ReadFile(name)
	return !bytes.Equal(before, after)
}

// noteFilesRead records the files that the units read in either revision.
func (r *reviewer) noteFilesRead(pairs *pairing) {
	for u := range pairs.of {
		for _, name := range u.Files() {
			r.read.Store(name, true)
		}
	}
}
