package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// A revision can have attachments, which are only ever added to. Each is gzipped, and split over the Secrets
// HEAD.KIND.NUMBER.0, .1 and so on. Part 0 says how many there are and is written last, so an attachment
// that was cut off does not count. They are labelled as parts of the revision, and so are deleted with it.
const (
	// savedKind holds a stream of plan.Saved as JSON.
	savedKind = "instances"
	// backupKind holds a backup, for a run that has no disk.
	backupKind = "backup"

	attachmentAnnotation = "opgrade.dev/attachment"
)

// Journal keeps, beside a revision, the instances that it rewrites. It is not safe for concurrent use.
type Journal struct {
	store    Store
	revision Revision
	known    map[release.ID][sha256.Size]byte
}

// Journal returns the journal of a revision that is being applied. The caller holds the lock.
func (s Store) Journal(r Revision) *Journal {
	return &Journal{store: s, revision: r, known: map[release.ID][sha256.Size]byte{}}
}

// Save adds those of the instances that the journal does not have in that form yet.
func (j *Journal) Save(ctx context.Context, instances []plan.Saved) error {
	added := map[release.ID][sha256.Size]byte{}
	err := j.store.attach(ctx, j.revision, savedKind, func(out io.Writer) error {
		for _, s := range instances {
			id, sum := release.IDOf(s.After), fingerprint(s.After)
			if j.known[id] == sum {
				continue
			}
			added[id] = sum
			saved := plan.Saved{Before: slim(s.Before), After: slim(s.After)}
			saved.Before.SetManagedFields(slices.DeleteFunc(s.Before.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
				return entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != ""
			}))
			if err := json.NewEncoder(out).Encode(saved); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		maps.Copy(j.known, added)
	}
	return err
}

// slim drops what a rollback does not restore, which is often most of an instance.
func slim(o *release.Object) *release.Object {
	o = restorable(o.DeepCopy())
	maps.DeleteFunc(release.Map(o.Object, "status"), func(key string, _ any) bool { return key != "version" })
	return o
}

// Saved returns what a revision's journal holds, oldest first.
func (s Store) Saved(ctx context.Context, r Revision) ([]plan.Saved, error) {
	numbers, err := s.attachments(ctx, r, savedKind)
	if err != nil {
		return nil, err
	}
	var all []plan.Saved
	for _, number := range numbers {
		content, err := s.attachment(ctx, attachmentName(r, savedKind, number))
		if err == nil {
			all, err = appendSaved(all, content)
		}
		if err != nil {
			return nil, fmt.Errorf("the instances that revision %d of %s saved (Secret %s/%s.0) cannot be read: %w; restore it, or delete it to roll back without them",
				r.Number, r.Installation, s.Namespace, attachmentName(r, savedKind, number), err)
		}
	}
	return all, nil
}

func appendSaved(all []plan.Saved, content io.Reader) ([]plan.Saved, error) {
	for decoder := json.NewDecoder(content); ; {
		var saved plan.Saved
		switch err := decoder.Decode(&saved); {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil || saved.Before == nil || saved.After == nil:
			return nil, errors.New("its content is damaged") // The decoder's own error could quote an instance.
		}
		all = append(all, saved)
	}
}

// AttachBackup keeps a backup beside a revision. The caller holds the lock.
func (s Store) AttachBackup(ctx context.Context, r Revision, selections []Selection) error {
	return s.attach(ctx, r, backupKind, func(out io.Writer) error {
		return s.export(ctx, selections, func(version string, document []byte) error {
			if version != "" { // It would undo the preferred form, so it is kept as a comment.
				document = append([]byte("# "), bytes.ReplaceAll(bytes.TrimSuffix(document, []byte("\n")), []byte("\n"), []byte("\n# "))...)
			}
			_, err := fmt.Fprintf(out, "%s\n", document)
			return err
		})
	})
}

func attachmentName(r Revision, kind string, number int) string {
	return fmt.Sprintf("%s.%s.%d", headName(r), kind, number)
}

// attachments returns the numbers of the complete ones, in order.
func (s Store) attachments(ctx context.Context, r Revision, kind string) ([]int, error) {
	parts, err := s.list(ctx, fmt.Sprintf("%s=%s,%s=%d,%s=%s", release.InstallationLabel, r.Installation, revisionLabel, r.Number, partLabel, kind))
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
		if err := s.putPart(ctx, secret); err != nil {
			return fmt.Errorf("saving instances beside revision %d of %s: %w", r.Number, r.Installation, err)
		}
	}
	return nil
}

func (s Store) putPart(ctx context.Context, secret *corev1.Secret) error {
	return cluster.Insist(ctx, func() error {
		_, err := s.secrets().Create(ctx, secret, metav1.CreateOptions{FieldManager: release.Manager})
		if apierrors.IsAlreadyExists(err) {
			_, err = s.secrets().Update(ctx, secret, metav1.UpdateOptions{FieldManager: release.Manager})
		}
		return err
	})
}

func (s Store) attachment(ctx context.Context, name string) (io.Reader, error) {
	var packed bytes.Buffer
	for i, parts := 0, 1; i < parts; i++ {
		var secret *corev1.Secret
		err := cluster.Retry(ctx, func() (err error) {
			secret, err = s.secrets().Get(ctx, fmt.Sprintf("%s.%d", name, i), metav1.GetOptions{})
			return err
		})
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

// maxAttachment is far more than a cluster can hold of one kind, and stops a compression bomb.
const maxAttachment = 4 << 30
