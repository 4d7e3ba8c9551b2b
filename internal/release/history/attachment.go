package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"opgrade.dev/opgrade/internal/kube"
)

// A revision can have attachments, which are only ever added to. Each is gzipped, and split over the Secrets
// HEAD.KIND.NUMBER.0, .1 and so on. Part 0 says how many there are and is written last, so an attachment
// that was cut off does not count. They are labelled as parts of the revision, and so are deleted with it.
const (
	// savedKind holds a stream of rewrite.Saved as JSON.
	savedKind = "instances"
	// backupKind holds a backup, for a run that has no disk.
	backupKind = "backup"

	attachmentAnnotation = "opgrade.dev/attachment"
)

// maxAttachment is far more than a cluster can hold of one kind, and stops a compression bomb.
const maxAttachment = 4 << 30

func attachmentName(r Revision, kind string, number int) string {
	return fmt.Sprintf("%s.%s.%d", headName(r), kind, number)
}

// attachments returns the numbers of the complete ones, in order.
func (s Store) attachments(ctx context.Context, r Revision, kind string) ([]int, error) {
	parts, err := s.list(ctx, fmt.Sprintf("%s=%s,%s=%d,%s=%s", kube.InstallationLabel, r.Installation, revisionLabel, r.Number, partLabel, kind))
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, part := range parts.Items {
		if number, err := strconv.Atoi(part.Annotations[attachmentAnnotation]); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// attach adds nothing if fill writes nothing.
func (s Store) attach(ctx context.Context, r Revision, kind string, fill func(io.Writer) error) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := fill(zip); err != nil || packed.Len() == 0 { // The first write brings out the header.
		return err
	}
	_ = zip.Close() // A buffer takes everything.
	numbers, err := s.attachments(ctx, r, kind)
	if err != nil {
		return err
	}
	number, chunks := slices.Max(append(numbers, 0))+1, slices.Collect(slices.Chunk(packed.Bytes(), partSize))
	for i, chunk := range slices.Backward(chunks) {
		secret := newSecret(r, fmt.Sprintf("%s.%d", attachmentName(r, kind, number), i))
		secret.Labels[partLabel], secret.Data[contentKey] = kind, chunk
		if i == 0 {
			secret.Annotations[attachmentAnnotation], secret.Data[partsKey] = strconv.Itoa(number), []byte(strconv.Itoa(len(chunks)))
		}
		if err := s.put(ctx, secret); err != nil {
			return fmt.Errorf("saving instances beside revision %d of %s: %w", r.Number, r.Installation, err)
		}
	}
	return nil
}

func (s Store) attachment(ctx context.Context, name string) (io.Reader, error) {
	var packed bytes.Buffer
	for i, parts := 0, 1; i < parts; i++ {
		secret, err := s.get(ctx, fmt.Sprintf("%s.%d", name, i))
		if err != nil {
			return nil, err
		}
		if found := secret.Annotations[formatAnnotation]; found != format {
			return nil, fmt.Errorf("it has format %q, and this opgrade reads format %s", found, format)
		}
		if i == 0 {
			parts, _ = strconv.Atoi(string(secret.Data[partsKey])) // With too few, the checksum fails.
		}
		packed.Write(secret.Data[contentKey])
	}
	zip, err := gzip.NewReader(&packed)
	return io.LimitReader(zip, maxAttachment), err
}
