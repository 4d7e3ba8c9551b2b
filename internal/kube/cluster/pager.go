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

// Pages start small and then aim at pageBytes, so that memory depends on neither the number nor the size of instances.
const (
	firstPageItems = 100
	mostPageItems  = 2000
	pageBytes      = 2 << 20
	// mostRestarts ends a list whose tokens expire faster than it can be read.
	mostRestarts = 5
)

// items yields each object of the list once, as JSON, and fetches the next page while the caller works on
// this one. If the list fails, the last thing yielded is the error.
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
			yield(nil, fmt.Errorf("listing %s at %s: %w", schema.GroupResource{Group: p.at.Group, Resource: p.at.Resource}, p.at.Version, failure))
		}
	}
}

// pager is the position in one list.
type pager struct {
	client *Client
	// at is the collection or, with a name, that one of its objects.
	at     kube.Address
	labels string
	limit  int
	token  string
	// last is the storage key of the last object handed out. Lists are in the order of their keys.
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

// resume goes on after an expired token: from the token that the server offers for the same place in a
// newer snapshot, or else from the start.
func (p *pager) resume(expired error) bool {
	var status apierrors.APIStatus
	if errors.As(expired, &status) && status.Status().Continue != "" && status.Status().Continue != p.token {
		p.token = status.Status().Continue
		return true
	}
	p.token = ""
	p.restarts++
	return p.restarts <= mostRestarts
}

func (p *pager) fetch(ctx context.Context) ([]json.RawMessage, error) {
	options := metav1.ListOptions{LabelSelector: p.labels, Limit: int64(cmp.Or(p.limit, firstPageItems)), Continue: p.token}
	if p.at.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, p.at.Name).String()
	}
	result, err := do(ctx, p.client.REST.Get().AbsPath(p.at.Collection()).SetHeader("Accept", "application/json").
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
	p.limit = min(max(pageBytes*len(list.Items)/len(body), 10), mostPageItems)
	return list.Items, nil
}

func storageKey(item json.RawMessage) string {
	var object struct {
		Metadata struct{ Namespace, Name string } `json:"metadata"`
	}
	_ = json.Unmarshal(item, &object) // The page that held it was valid.
	return object.Metadata.Namespace + "/" + object.Metadata.Name
}
