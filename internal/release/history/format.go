package history

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// A revision is stored in one Secret, called the head, and in further Secrets, called parts, if it is too large. An
// annotation on the head holds the summary. The head and the parts together hold the content as gzipped JSON.
// docs/architecture.md describes the format.
const (
	format = "1"

	secretType         = "opgrade.dev/revision"
	revisionLabel      = "opgrade.dev/revision"
	partLabel          = "opgrade.dev/part"
	formatAnnotation   = "opgrade.dev/format"
	summaryAnnotation  = "opgrade.dev/summary"
	admittedAnnotation = "opgrade.dev/admitted"
	imagesAnnotation   = "opgrade.dev/images"
	contentKey         = "content"
	partsKey           = "parts"

	// partSize leaves room under the server's limit of 1 MiB for a Secret.
	partSize = 900 << 10
	// maxAdmitted keeps a revision's annotations well under the server's limit of 256 KiB.
	maxAdmitted = 5000
	// maxImages is the limit in bytes on the list of images, for the same reason.
	maxImages = 32 << 10
	// maxContent is the limit on a revision's uncompressed size. It allows for a release and its retained and saved
	// objects.
	maxContent = 2 * manifest.MaxSize
)

func headName(r Revision) string { return fmt.Sprintf("opgrade.%s.v%d", r.Installation, r.Number) }

// encode returns the revision's Secrets with the head last, so that a reader never finds a head without its parts. A
// part's name contains a hash of its content, so rewriting a revision never changes a part that the old head refers
// to.
func encode(r Revision, content Content) ([]*corev1.Secret, error) {
	plain, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	if len(plain) > maxContent {
		return nil, manifest.TooLargeError{Limit: maxContent}
	}
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	_, _ = zip.Write(plain)                                // Writing to a buffer cannot fail.
	_ = zip.Close()

	head := newSecret(r, headName(r))
	var secrets []*corev1.Secret
	var names []string
	for i, chunk := range slices.Collect(slices.Chunk(packed.Bytes(), partSize)) {
		secret := head
		if i > 0 {
			sum := sha256.Sum256(chunk)
			secret = newSecret(r, headName(r)+"."+hex.EncodeToString(sum[:8]))
			secret.Labels[partLabel] = strconv.Itoa(i + 1)
			secrets, names = append(secrets, secret), append(names, secret.Name)
		}
		secret.Data[contentKey] = chunk
	}
	head.Data[partsKey] = []byte(strings.Join(names, "\n"))
	head.Annotations[summaryAnnotation] = summary(r)
	if images := strings.Join(kube.Images(content.Objects), " "); images != "" && len(images) <= maxImages {
		head.Annotations[imagesAnnotation] = images
	}
	return append(secrets, head), nil
}

func newSecret(r Revision, name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			Labels: map[string]string{
				kube.InstallationLabel: r.Installation, revisionLabel: strconv.Itoa(r.Number),
			},
			Annotations: map[string]string{formatAnnotation: format},
		},
		Type: secretType,
		Data: map[string][]byte{},
	}
}

func summary(r Revision) string {
	text, _ := json.Marshal(r) // Strings, numbers and times always encode.
	return string(text)
}

// outcome returns the annotations that say how a revision ended.
func outcome(r Revision) map[string]string {
	annotations := map[string]string{summaryAnnotation: summary(r)}
	if r.Admitted != nil && len(r.Admitted) <= maxAdmitted {
		annotations[admittedAnnotation] = strings.Join(r.Admitted, " ")
	}
	return annotations
}

// decodeSummary reads a revision from the metadata of its head. If that fails, the revision is marked as unreadable.
func decodeSummary(head metav1.ObjectMeta) Revision {
	var r Revision
	if found := head.Annotations[formatAnnotation]; found != format {
		r.unreadable = fmt.Errorf("it has format %q, and this opgrade reads format %s; upgrade opgrade", found, format)
	} else if err := json.Unmarshal([]byte(head.Annotations[summaryAnnotation]), &r); err != nil {
		r.unreadable = fmt.Errorf("its summary is damaged: %w", err)
	}
	if admitted, known := head.Annotations[admittedAnnotation]; known {
		r.Admitted = append([]string{}, strings.Fields(admitted)...)
	}
	r.Images = slices.Collect(strings.FieldsSeq(head.Annotations[imagesAnnotation]))
	r.Installation = head.Labels[kube.InstallationLabel]
	r.Number, _ = strconv.Atoi(head.Labels[revisionLabel])
	return r
}

// decodeContent unpacks a revision's content. It leaves out the JSON decoder's message, which could quote a Secret of
// the release.
func decodeContent(packed []byte) (Content, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return Content{}, fmt.Errorf("its content is damaged: %w", err)
	}
	plain, err := io.ReadAll(manifest.NewBudget(maxContent).Reader(zip))
	if err != nil {
		return Content{}, fmt.Errorf("its content is damaged: %w", err)
	}
	var content Content
	if json.Unmarshal(plain, &content) != nil ||
		slices.Contains(slices.Concat(content.Objects, content.Retained, content.Saved, content.Transitional), nil) {
		return Content{}, errors.New("its content is damaged: not the JSON of a revision")
	}
	return content, nil
}
