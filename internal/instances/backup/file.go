package backup

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// PrepareFolder creates a folder for backups if it is missing, and returns an error unless files can be created in it.
func PrepareFolder(folder string) error {
	var probe *os.File
	err := os.MkdirAll(folder, 0o700)
	if err == nil {
		probe, err = os.CreateTemp(folder, ".opgrade-*")
	}
	if err != nil {
		return fmt.Errorf("saving instances in %s: %w", folder, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// backupFiles are the files of one backup. Each file is created when its first instance is written.
type backupFiles struct {
	folder, prefix string
	open           []*backupFile
}

type backupFile struct {
	File
	file   *os.File
	buffer *bufio.Writer
}

func (b *backupFiles) write(version string, document []byte) error {
	i := slices.IndexFunc(b.open, func(f *backupFile) bool { return f.Version == version })
	if i < 0 {
		if err := b.create(version); err != nil {
			return err
		}
		i = len(b.open) - 1
	}
	b.open[i].Instances++
	_, err := b.open[i].buffer.Write(document)
	return err
}

func (b *backupFiles) create(version string) error {
	if err := os.MkdirAll(b.folder, 0o700); err != nil {
		return err
	}
	pattern := b.prefix + "-*.yaml"
	if version != "" {
		pattern = b.prefix + "-*." + version + ".yaml"
	}
	file, err := os.CreateTemp(b.folder, pattern) // CreateTemp never reuses a name, and sets the mode 0600.
	if err != nil {
		return err
	}
	f := &backupFile{File{Path: file.Name(), Version: version}, file, bufio.NewWriter(file)}
	b.open = append(b.open, f)
	_, err = io.WriteString(f.buffer, backupHeader)
	return err
}

// close flushes the files to disk. After a failure it removes them, so that nobody relies on an incomplete backup.
func (b *backupFiles) close(failure error) ([]File, error) {
	var backups []File
	for _, f := range b.open {
		failure = cmp.Or(failure, errors.Join(f.buffer.Flush(), f.file.Sync(), f.file.Close()))
		backups = append(backups, f.File)
	}
	if failure != nil {
		for _, f := range b.open {
			_ = os.Remove(f.Path)
		}
		return nil, failure
	}
	if folder, err := os.Open(b.folder); err == nil {
		_ = folder.Sync() // Syncing the folder makes the file names durable. Not every system supports it.
		_ = folder.Close()
	}
	return backups, nil
}
