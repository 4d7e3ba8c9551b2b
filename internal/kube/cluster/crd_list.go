package cluster

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/semaphore"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"opgrade.dev/opgrade/internal/kube"
)

// A list of CRDs has small pages. A CRD can be a megabyte in size, and many clusters may be read at once.
const (
	firstPageCRDs = 10
	crdPageBytes  = 512 << 10
)

// VisitCRDs calls visit on every CRD. It asks for Protobuf, which takes the server and the client much less time than
// JSON. A decoded page is large, so VisitCRDs holds one unit of decoding until it has visited the page's CRDs.
func (c *Client) VisitCRDs(
	ctx context.Context, decoding *semaphore.Weighted, visit func(*apiextensionsv1.CustomResourceDefinition),
) error {
	decoder := serializer.NewCodecFactory(runtime.NewScheme()).UniversalDeserializer()
	limit, token := firstPageCRDs, ""
	visitPage := func() error {
		result, err := do(ctx, c.REST.Get().AbsPath(kube.CRDAddress("").Collection()).
			SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).
			Param("limit", strconv.Itoa(limit)).Param("continue", token))
		if err != nil {
			return err
		}
		if err := decoding.Acquire(ctx, 1); err != nil {
			return err
		}
		defer decoding.Release(1)
		body, _ := result.Raw()
		var page apiextensionsv1.CustomResourceDefinitionList
		if _, _, err := decoder.Decode(body, nil, &page); err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		limit, token = nextLimit(crdPageBytes, len(page.Items), len(body)), page.Continue
		return nil
	}
	for {
		if err := visitPage(); err != nil {
			return fmt.Errorf("listing customresourcedefinitions.apiextensions.k8s.io: %w", err)
		} else if token == "" {
			return nil
		}
	}
}
