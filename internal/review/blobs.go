package review

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// blobs reads the files of commits exactly as they are stored, through one `git cat-file --batch`. Nothing is checked
// out, so a file that no unit needs costs nothing.
type blobs struct {
	repo repository
	git  *exec.Cmd
	// submodules are closed together with these blobs.
	submodules []*blobs

	mutex    sync.Mutex
	requests io.WriteCloser
	answers  *bufio.Reader
	loaded   map[string]blob
	// failure is the first blob that git could not give. A review that lacked one cannot be trusted.
	failure error
}

// blob is the content of a file, or why it cannot be had.
type blob struct {
	data []byte
	err  error
}

func (r repository) openBlobs(ctx context.Context) (*blobs, error) {
	b := &blobs{repo: r, git: r.command(ctx, "cat-file", "--batch"), loaded: map[string]blob{}}
	answers, err := b.git.StdoutPipe()
	if err == nil {
		b.requests, err = b.git.StdinPipe()
	}
	if err == nil {
		b.answers, err = bufio.NewReaderSize(answers, 64<<10), b.git.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("review needs the git program: %w", err)
	}
	return b, nil
}

func (b *blobs) close() {
	_ = b.git.Process.Kill() // It only reads, and may be waiting to write an answer that nobody wants.
	_ = b.git.Wait()
	for _, submodule := range b.submodules {
		submodule.close()
	}
}

// err says whether git has failed to give a file.
func (b *blobs) err() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.failure
}

// filesOf returns the files of a commit, without those in its submodules. It loads the manifests at once, which is much
// quicker than asking for each.
func (b *blobs) filesOf(ctx context.Context, commit string) (map[string]gitops.CommittedFile, error) {
	listing, err := b.repo.output(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, err
	}
	files := map[string]gitops.CommittedFile{}
	var manifests []string
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		if len(fields) != 3 {
			continue
		}
		id := fields[2]
		if fields[0] == submoduleMode {
			files[name] = gitops.CommittedFile{Submodule: id}
			continue
		}
		files[name] = gitops.CommittedFile{IsLink: fields[0] == "120000", Read: func() ([]byte, error) { return b.read(id) }}
		if manifest.IsManifest(name) {
			manifests = append(manifests, id)
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.load(manifests)
	return files, b.failure
}

func (b *blobs) read(id string) ([]byte, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.load([]string{id}); b.failure != nil {
		return nil, b.failure
	}
	return b.loaded[id].data, b.loaded[id].err
}

// load asks git for the blobs that are not loaded yet. The caller holds the mutex.
func (b *blobs) load(ids []string) {
	ids = slices.DeleteFunc(ids, func(id string) bool {
		_, known := b.loaded[id]
		return known
	})
	if len(ids) == 0 || b.failure != nil {
		return
	}
	// Git answers while it reads, so a long request would fill both pipes. If writing fails, so does reading.
	go func() { _, _ = io.WriteString(b.requests, strings.Join(ids, "\n")+"\n") }()
	for _, id := range ids {
		next, err := b.answer(id)
		if err != nil {
			b.failure = fmt.Errorf("this clone lacks the file content %.12s; fetch without --filter", id)
			return
		}
		b.loaded[id] = next
	}
}

func (b *blobs) answer(id string) (blob, error) {
	var size int
	if _, err := fmt.Fscanf(b.answers, id+" blob %d\n", &size); err != nil {
		return blob{}, err
	}
	if size > manifest.MaxSize {
		tooLarge := gitops.TooLarge(io.LimitReader(b.answers, int64(size)))
		_, err := b.answers.Discard(len("\n"))
		return blob{err: tooLarge}, err
	}
	data := make([]byte, size+len("\n"))
	_, err := io.ReadFull(b.answers, data)
	return blob{data: data[:size:size]}, err
}
