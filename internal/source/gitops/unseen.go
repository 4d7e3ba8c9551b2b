package gitops

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// unseenError is the error for an input that exists and cannot be read. Its version becomes part of the digest of each
// unit that needs the input, so that such a unit counts as changed when the input changes.
type unseenError struct {
	error
	version string
}

func (e unseenError) Unwrap() error { return e.error }

// unseenVersion returns the version of the input that err is about, or "" if it is about no unseen input.
func unseenVersion(err error) string {
	unseen, _ := errors.AsType[unseenError](err)
	return unseen.version
}

// TooLarge returns the error for reading a file that exceeds manifest.MaxSize. It consumes the file's content, so that
// a change to the file is noticed.
func TooLarge(content io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}
	return unseenError{manifest.TooLargeError{Limit: manifest.MaxSize}, hex.EncodeToString(hash.Sum(nil))}
}

// withoutSubmodules refuses to look into the Git submodules whose files are not available. Its errors do not match
// fs.ErrNotExist, so an optional file in such a submodule is not taken to be absent.
type withoutSubmodules struct {
	storage
	// commits holds the commit of each such submodule by its folder.
	commits map[string]string
}

func (w withoutSubmodules) refuse(dir string) error {
	commit, isMissing := w.commits[dir]
	if !isMissing {
		return nil
	}
	return unseenError{fmt.Errorf("the Git submodule %s is not checked out with its commit %.12s; "+
		"run `git submodule update --init --recursive` without --depth", dir, commit), commit}
}

func (w withoutSubmodules) mode(name string) (fs.FileMode, error) {
	if err := w.refuse(path.Dir(name)); err != nil {
		return 0, err
	}
	return w.storage.mode(name)
}

func (w withoutSubmodules) list(dir string) ([]string, error) {
	if err := w.refuse(dir); err != nil {
		return nil, err
	}
	return w.storage.list(dir)
}
