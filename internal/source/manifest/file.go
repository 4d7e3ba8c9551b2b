package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// File is the content of a file, and the name to use for it in errors.
type File struct {
	Name string
	Data []byte
}

// Open opens a file, a pipe or a URL. Reading fails after limit bytes. It also fails at the end of the content if the
// URL has a #sha256= checksum that does not match, so read to the end before using any of it. Errors from Read do not
// include the source's name.
func Open(ctx context.Context, ref string, limit int64) (io.ReadCloser, error) {
	stream, err := open(ctx, ref, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(ref), err)
	}
	return struct {
		io.Reader
		io.Closer
	}{NewBudget(limit).Reader(stream), stream}, nil
}

func open(ctx context.Context, ref string, limit int64) (io.ReadCloser, error) {
	switch {
	case IsURL(ref):
		return download(ctx, ref, limit, http.DefaultTransport)
	case ref == "":
		return nil, errors.New("the source's name is empty; is a shell variable unset?")
	case ref == stdinRef:
		return nil, errors.New("cannot be read here; give a file")
	}
	return openLocal(ref, limit)
}

func openLocal(ref string, limit int64) (io.ReadCloser, error) {
	path, fragment, err := parseLocal(ref)
	if err != nil {
		return nil, err
	}
	pin, err := parsePin(fragment)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return nil, TooLargeError{Limit: limit}
	}
	file, err := os.Open(path)
	if err != nil && strings.Contains(path, "://") {
		return nil, errors.New("not a kind of URL that can be read here; " +
			"use http, https or file, or oci:// for a bundle's or a catalog's image")
	}
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the file.
	}
	return pin.verify(file), nil
}

// readFile reads all of r, or returns early when ctx ends. It reads in a goroutine, because a read from a terminal or a
// pipe cannot be interrupted.
func readFile(ctx context.Context, name string, r io.Reader) (File, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(r)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return File{}, fmt.Errorf("%s: %w", name, context.Cause(ctx))
	case err := <-done:
		if err != nil {
			return File{}, fmt.Errorf("%s: %w", name, err)
		}
		return File{Name: name, Data: data}, nil
	}
}
