package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/release"
)

// Pages start small and then aim at pageBytes, so that memory depends on neither the number nor the size of instances.
const (
	firstPageItems = 100
	mostPageItems  = 2000
	pageBytes      = 2 << 20
	// mostRestarts ends a list whose tokens expire faster than it can be read.
	mostRestarts = 5
)

// Instances yields every object of a resource in all namespaces once, as JSON, and fetches the next page
// while the caller works on this one. If the list fails, the last thing yielded is the error.
func (c *Client) Instances(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pages := make(chan []json.RawMessage)
		var failure error
		go func() {
			defer close(pages)
			failure = (&pager{client: c, resource: resource, limit: firstPageItems}).run(ctx, pages)
		}()
		for page := range pages {
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(nil, fmt.Errorf("listing %s at %s: %w", resource.GroupResource(), resource.Version, failure))
		}
	}
}

// pager is the position in one list.
type pager struct {
	client   *Client
	resource schema.GroupVersionResource
	limit    int
	token    string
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
	at := release.Address{ID: release.ID{Group: p.resource.Group}, Version: p.resource.Version, Resource: p.resource.Resource}
	var body []byte
	err := Retry(ctx, func() error {
		request := p.client.REST.Get().AbsPath(at.Collection()).SetHeader("Accept", "application/json").Param("limit", strconv.Itoa(p.limit))
		if p.token != "" {
			request.Param("continue", p.token)
		}
		result := request.Do(ctx)
		body, _ = result.Raw()
		return result.Error()
	})
	if err != nil {
		return nil, err
	}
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
