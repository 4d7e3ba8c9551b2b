package cluster

import (
	"context"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"opgrade.dev/opgrade/internal/kube"
)

// VisitTyped calls visit on every object of a built-in kind. It asks for Protobuf, which takes the server and the
// client much less time than JSON. The objects lack any field that is newer than opgrade's Go types.
func (c *Client) VisitTyped(ctx context.Context, at kube.Address, visit func(metav1.Object)) error {
	limit, token := firstPageItems, ""
	visitPage := func() error {
		result, err := do(ctx, c.REST.Get().AbsPath(at.Collection()).
			SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).
			Param("limit", strconv.Itoa(limit)).Param("continue", token))
		if err != nil {
			return err
		}
		body, _ := result.Raw()
		page, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err != nil {
			return err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return err
		}
		limit, token = nextLimit(pageBytes, meta.LenList(page), len(body)), list.GetContinue()
		return meta.EachListItem(page, func(item runtime.Object) error {
			o, err := meta.Accessor(item)
			if err == nil {
				visit(o)
			}
			return err
		})
	}
	for {
		if err := visitPage(); err != nil {
			return fmt.Errorf("listing %s at %s: %w",
				schema.GroupResource{Group: at.Group, Resource: at.Resource}, at.Version, err)
		} else if token == "" {
			return nil
		}
	}
}
