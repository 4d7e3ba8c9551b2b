package cluster

import (
	"context"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"opgrade.dev/opgrade/internal/kube"
)

// replaySeconds limits how long LastState waits for the server to replay a past watch event.
const replaySeconds = 10

// ExistsAt returns a current resource version at which the object exists, or "" if it does not exist. Pass the result
// to LastState. The object's own resource version is unsuitable, because it can be older than the server's watch
// history.
func (c *Client) ExistsAt(ctx context.Context, at kube.Address) (string, error) {
	list, err := Ask(ctx, func() (*metav1.PartialObjectMetadataList, error) {
		return c.Metadata.Resource(resourceAt(at)).Namespace(at.Namespace).List(ctx, named(at))
	})
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	return list.ResourceVersion, nil
}

// LastState returns a deleted object as it was when it was deleted. since is a resource version at which the object
// still existed. LastState replays watch events, which the server keeps for a few minutes at most.
func (c *Client) LastState(ctx context.Context, at kube.Address, since string) (*kube.Object, error) {
	options := named(at)
	options.ResourceVersion, options.TimeoutSeconds = since, new(int64(replaySeconds))
	return Ask(ctx, func() (*kube.Object, error) {
		events, err := c.Dynamic.Resource(resourceAt(at)).Namespace(at.Namespace).Watch(ctx, options)
		if err != nil {
			return nil, err
		}
		defer events.Stop()
		for event := range events.ResultChan() {
			if event.Type == watch.Error {
				return nil, apierrors.FromObject(event.Object)
			}
			if last, ok := event.Object.(*kube.Object); ok && event.Type == watch.Deleted {
				return last, nil
			}
		}
		return nil, fmt.Errorf("watching %s: %w", at.ID, io.ErrUnexpectedEOF)
	})
}

func resourceAt(at kube.Address) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: at.Group, Version: at.Version, Resource: at.Resource}
}

func named(at kube.Address) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", at.Name).String()}
}
