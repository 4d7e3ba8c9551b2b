package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversionscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// The first page has firstPageItems items. Later pages are sized to about pageBytes, so that memory use depends on
// neither the number nor the size of the objects.
const (
	firstPageItems = 100
	maxPageItems   = 2000
	pageBytes      = 2 << 20
	// maxRestarts is how often a list may start over because its continue token expired.
	maxRestarts = 5
)

// items yields each object of the list once, as JSON. It fetches the next page while the caller processes the current
// one. If listing fails, the last item yielded is the error.
func (p *pager) items(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pages := make(chan []json.RawMessage)
		var failure error
		go func() {
			defer close(pages)
			failure = p.run(ctx, pages)
		}()
		for page := range pages {
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(nil, fmt.Errorf("listing %s at %s: %w",
				schema.GroupResource{Group: p.at.Group, Resource: p.at.Resource}, p.at.Version, failure))
		}
	}
}

// pager reads one list page by page, and tracks its position.
type pager struct {
	client *Client
	// at is the collection to list. If at has a name, only the object with that name is listed.
	at     kube.Address
	labels string
	// metadataOnly asks the server to leave out everything but each object's metadata.
	metadataOnly bool
	limit        int
	token        string
	// last is the storage key of the last object yielded. Lists are sorted by that key, so after a restart the pager
	// skips everything up to last.
	last     string
	restarts int
}

func (p *pager) run(ctx context.Context, pages chan<- []json.RawMessage) error {
	for {
		items, err := p.fetch(ctx)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			if p.resume(err) {
				continue
			}
		}
		if err != nil {
			return err
		}
		if p.restarts > 0 {
			items = slices.DeleteFunc(items, func(item json.RawMessage) bool { return storageKey(item) <= p.last })
		}
		if len(items) > 0 {
			p.last = storageKey(items[len(items)-1])
		}
		select {
		case pages <- items:
		case <-ctx.Done():
			return ctx.Err()
		}
		if p.token == "" {
			return nil
		}
	}
}

// resume prepares to continue after a continue token has expired, and returns false if there were too many restarts. It
// uses the replacement token in the server's error if there is one, and otherwise starts over.
func (p *pager) resume(expired error) bool {
	var status apierrors.APIStatus
	if errors.As(expired, &status) && status.Status().Continue != "" && status.Status().Continue != p.token {
		p.token = status.Status().Continue
		return true
	}
	p.token = ""
	p.restarts++
	return p.restarts <= maxRestarts
}

func (p *pager) fetch(ctx context.Context) ([]json.RawMessage, error) {
	options := metav1.ListOptions{
		LabelSelector: p.labels,
		Limit:         int64(cmp.Or(p.limit, firstPageItems)),
		Continue:      p.token,
	}
	if p.at.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, p.at.Name).String()
	}
	accept := "application/json"
	if p.metadataOnly {
		accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + accept
	}
	result, err := do(ctx, p.client.REST.Get().AbsPath(p.at.Collection()).SetHeader("Accept", accept).
		SpecificallyVersionedParams(&options, metainternalversionscheme.ParameterCodec, metav1.SchemeGroupVersion))
	if err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	var list struct {
		Metadata *metav1.ListMeta  `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	if list.Metadata == nil {
		return nil, errors.New("the answer is not a list")
	}
	p.token = list.Metadata.Continue
	p.limit = nextLimit(pageBytes, len(list.Items), len(body))
	return list.Items, nil
}

// nextLimit returns how many items fill a page of the wanted size, going by the items and the bytes of the last page.
func nextLimit(wanted, items, bytes int) int { return min(max(wanted*items/bytes, 10), maxPageItems) }

func storageKey(item json.RawMessage) string {
	var object struct {
		Metadata struct{ Namespace, Name string } `json:"metadata"`
	}
	_ = json.Unmarshal(item, &object) // The page was already parsed as valid JSON.
	return object.Metadata.Namespace + "/" + object.Metadata.Name
}
