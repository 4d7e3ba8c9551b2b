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

// attachmentAnnotation holds the number of an attachment, which is data that another layer keeps with a revision. An
// attachment is gzipped and split over the Secrets HEAD.KIND.NUMBER.0, .1 and so on, and never changes afterwards.
// Part 0 has this annotation and the number of parts. It is written last, so an incomplete attachment is ignored. The
// Secrets are labelled as parts of the revision, and so are deleted with it.
const attachmentAnnotation = "opgrade.dev/attachment"

// maxAttachment limits the unpacked size, against a compression bomb. It is far more than a cluster holds of one
// kind.
const maxAttachment = 4 << 30

func attachmentName(r Revision, kind string, number int) string {
	return fmt.Sprintf("%s.%s.%d", headName(r), kind, number)
}

// attachmentNumbers returns the numbers of a revision's complete attachments of one kind, in ascending order.
func (s Store) attachmentNumbers(ctx context.Context, r Revision, kind string) ([]int, error) {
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

// Attach stores what fill writes as a new attachment of a revision. It stores nothing if fill writes nothing. The
// caller must hold the lock.
func (s Store) Attach(ctx context.Context, r Revision, kind string, fill func(io.Writer) error) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := fill(zip); err != nil || packed.Len() == 0 { // The buffer is empty until the first write.
		return err
	}
	_ = zip.Close() // Writing to a buffer cannot fail.
	numbers, err := s.attachmentNumbers(ctx, r, kind)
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

// Attachments returns the names of a revision's complete attachments of one kind, oldest first.
func (s Store) Attachments(ctx context.Context, r Revision, kind string) ([]string, error) {
	numbers, err := s.attachmentNumbers(ctx, r, kind)
	var names []string
	for _, number := range numbers {
		names = append(names, attachmentName(r, kind, number))
	}
	return names, err
}

// ReadAttachment returns the content of the attachment with this name.
func (s Store) ReadAttachment(ctx context.Context, name string) (io.Reader, error) {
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
			parts, _ = strconv.Atoi(string(secret.Data[partsKey])) // If the count is too low, the gzip checksum fails.
		}
		packed.Write(secret.Data[contentKey])
	}
	zip, err := gzip.NewReader(&packed)
	return io.LimitReader(zip, maxAttachment), err
}
