package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// encodingOf returns the encoding that a byte-order mark names, so that a file is saved in the encoding that it had.
func encodingOf(stored []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(stored, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(stored, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// Write saves the file if the migration changes it, and marks its pending items as written or failed. The file is
// replaced by a rename, so a crash leaves either the old or the new text.
func (f File) Write() {
	if f.After == f.Before {
		return
	}
	outcome, message := Written, ""
	if err := f.replace(); err != nil {
		outcome, message = Failed, fmt.Sprintf("writing %s: %v", f.Name, err)
	}
	for i, item := range f.Items {
		if item.Outcome == Pending {
			f.Items[i] = item.with(outcome, message)
		}
	}
}

func (f File) replace() error {
	data, err := f.encoding.NewEncoder().Bytes([]byte(f.After))
	if err != nil {
		return err
	}
	info, err := os.Stat(f.Name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only, or no regular file; print the result with -o yaml")
	}
	path, err := filepath.EvalSymlinks(f.Name)
	if err != nil {
		return err
	}
	switch current, err := os.ReadFile(path); {
	// The file may have the new text already, if it was also reached through a link.
	case err != nil || bytes.Equal(current, data):
		return err
	case !bytes.Equal(current, f.stored):
		return errors.New("it has changed meanwhile; run the command again")
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".opgrade-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
