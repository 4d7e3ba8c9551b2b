package helm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Permissions returns the permissions that are needed to write records.
func (s Store) Permissions() []cluster.Permission {
	var permissions []cluster.Permission
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		permissions = append(permissions, s.Permission(verb))
	}
	return permissions
}

// Permission returns the permission to use a verb on records.
func (s Store) Permission(verb string) cluster.Permission {
	return cluster.Permission{Verb: verb, At: s.address("", 0)}
}

// object returns the Secret or ConfigMap that holds a record. stamp is the label that gets the present time.
func (s Store) object(r *Record, stamp string) (*kube.Object, error) {
	encoded, err := encode(r)
	at := s.address(r.Name, r.Version)
	o := &kube.Object{Object: map[string]any{"apiVersion": at.Version, "kind": at.Kind}}
	if s.Driver == Secrets {
		o.Object["type"], encoded = "helm.sh/release.v1", base64.StdEncoding.AppendEncode(nil, encoded)
	}
	o.Object["data"] = map[string]any{dataKey: string(encoded)}
	labels := map[string]string{
		"owner": "helm", "name": r.Name, "status": r.Info.Status.String(), "version": strconv.Itoa(r.Version),
		stamp: strconv.FormatInt(time.Now().Unix(), 10),
	}
	maps.Copy(labels, r.Labels)
	o.SetName(at.Name)
	o.SetLabels(labels)
	return o, err
}

// Create stores a new record, which must have RunLabel. Only one of opgrade and Helm can create a revision, and Helm
// does not upgrade a release whose newest record is pending, so this locks Helm out.
func (s Store) Create(ctx context.Context, r *Record) error {
	at := s.address(r.Name, r.Version)
	o, err := s.object(r, "createdAt")
	if err == nil {
		_, err = s.Cluster.Write().Create(ctx, at, o)
	}
	if apierrors.IsAlreadyExists(err) {
		// The record is this run's if the create was repeated after its answer was lost.
		if o, err = s.Cluster.Get(ctx, at); err == nil && (o == nil || o.GetLabels()[RunLabel] != r.Labels[RunLabel]) {
			err = errors.New("another run or Helm recorded it first; run the command again")
		}
	}
	return failedToRecord(r.Name, r.Version, err)
}

// Update replaces a stored record.
func (s Store) Update(ctx context.Context, r *Record) error {
	o, err := s.object(r, "modifiedAt")
	if err == nil {
		_, err = s.Cluster.Write().Replace(ctx, s.address(r.Name, r.Version), o)
	}
	return failedToRecord(r.Name, r.Version, err)
}

// SetStatus changes the status of a stored record, and also its description unless that is given as "".
func (s Store) SetStatus(ctx context.Context, name string, revision int, status Status, description string) error {
	r, err := s.Get(ctx, name, revision)
	if err != nil {
		return err
	}
	if r.Info.Status = status; description != "" {
		r.Info.Description = description
	}
	if status == common.StatusUninstalled {
		r.Info.Deleted = time.Now()
	}
	return s.Update(ctx, r)
}

// Supersede marks the deployed records of a history as superseded. known is one that has been read already, or nil.
func (s Store) Supersede(ctx context.Context, name string, history History, known *Record) (err error) {
	for _, e := range history {
		switch {
		case e.Status != common.StatusDeployed:
		case known != nil && known.Version == e.Revision:
			known.Info.Status = common.StatusSuperseded
			err = s.Update(ctx, known)
		default:
			err = s.SetStatus(ctx, name, e.Revision, common.StatusSuperseded, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setHookProgress stores Entry.HookProgress. It is in the metadata so that the record need not be sent for each hook.
func (s Store) setHookProgress(ctx context.Context, r *Record, progress int) error {
	meta := metav1.ObjectMeta{Annotations: map[string]string{hooksAnnotation: strconv.Itoa(progress)}}
	_, err := s.Cluster.Write().Patch(ctx, s.address(r.Name, r.Version), metav1.PartialObjectMetadata{ObjectMeta: meta})
	return failedToRecord(r.Name, r.Version, err)
}

// Delete deletes records.
func (s Store) Delete(ctx context.Context, name string, entries History) error {
	for _, e := range entries {
		err := s.Cluster.Write().Delete(ctx, s.address(name, e.Revision), metav1.Preconditions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting revision %d of the Helm release %s: %w", e.Revision, name, err)
		}
	}
	return nil
}

// failedToRecord describes the error of a write, which may be nil. A record is treated as a Secret even if a ConfigMap
// holds it, because the message of an admission webhook could quote its values.
func failedToRecord(name string, revision int, err error) error {
	if err == nil {
		return nil
	}
	return kube.Reworded(err, fmt.Sprintf("recording revision %d of the Helm release %s: %s",
		revision, name, plan.Refusal(kube.ID{Kind: "Secret"}, err)))
}
