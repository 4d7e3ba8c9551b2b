package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// DefaultNamespace is where revisions and locks are kept unless the user names another.
const DefaultNamespace = "opgrade-system"

// HelmPrefix starts the name under which revisions are kept beside the records of a Helm release. Such revisions are
// not an installation, whose name cannot have a dot.
const HelmPrefix = "helm."

// Store keeps revisions and locks in one namespace.
type Store struct {
	Cluster   *cluster.Client
	Namespace string
}

// Logs returns the revisions of every installation, keyed by the installation's name.
func (s Store) Logs(ctx context.Context) (map[string]Log, error) {
	logs, err := s.logsWhere(ctx)
	maps.DeleteFunc(logs, func(name string, _ Log) bool { return strings.HasPrefix(name, HelmPrefix) })
	return logs, err
}

// logsWhere lists the revisions that match all of the label selectors.
func (s Store) logsWhere(ctx context.Context, selectors ...string) (map[string]Log, error) {
	heads, err := s.list(ctx, strings.Join(append(selectors, revisionLabel, "!"+partLabel), ","))
	if err != nil {
		return nil, err
	}
	logs := map[string]Log{}
	for _, head := range heads.Items {
		r := decodeSummary(head.ObjectMeta)
		logs[r.Installation] = append(logs[r.Installation], r)
	}
	for _, log := range logs {
		slices.SortFunc(log, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	}
	return logs, nil
}

// Readable returns an error if the summary of any revision could not be read. Skipping such a revision could wrongly
// make an older one the base.
func (s Store) Readable(log Log) error {
	for _, r := range log {
		if r.unreadable != nil {
			return s.unreadable(r, r.unreadable)
		}
	}
	return nil
}

func (s Store) unreadable(r Revision, cause error) error {
	return fmt.Errorf("revision %d of %s (Secret %s/%s) cannot be read: %w; restore it, "+
		"or forget the installation with `opgrade uninstall %[2]s --orphan` and apply with --base",
		r.Number, r.Installation, s.Namespace, headName(r), cause)
}

// Content reads a revision's objects.
func (s Store) Content(ctx context.Context, r Revision) (Content, error) {
	var packed []byte
	for names := []string{headName(r)}; len(names) > 0; names = names[1:] {
		secret, err := s.get(ctx, names[0])
		if apierrors.IsNotFound(err) {
			return Content{}, s.unreadable(r, err)
		} else if err != nil {
			return Content{}, fmt.Errorf("reading revision %d of %s: %w", r.Number, r.Installation, err)
		}
		if packed == nil {
			names = append(names, strings.Fields(string(secret.Data[partsKey]))...)
		}
		if packed = append(packed, secret.Data[contentKey]...); len(packed) == 0 || len(packed) > maxContent {
			break
		}
	}
	content, err := decodeContent(packed)
	if err != nil {
		return Content{}, s.unreadable(r, err)
	}
	return content, nil
}

// Write stores a revision, and replaces any revision with the same number. The caller must hold the lock.
func (s Store) Write(ctx context.Context, r Record) error {
	secrets, err := encode(r.Revision, r.Content)
	for i := 0; err == nil && i < len(secrets); i++ {
		err = s.put(ctx, secrets[i])
	}
	if err != nil {
		return fmt.Errorf("recording revision %d of %s: %w", r.Number, r.Installation, err)
	}
	return nil
}

// Finish stores a revision's new status.
func (s Store) Finish(ctx context.Context, r Revision) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: outcome(r)}})
	if err == nil {
		err = cluster.RetryOnConflict(ctx, func() error {
			_, err := s.secrets().Patch(ctx, headName(r), types.MergePatchType, patch, metav1.PatchOptions{
				FieldManager: kube.Manager,
			})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("recording that revision %d of %s has %s: %w", r.Number, r.Installation, r.Status, err)
	}
	return nil
}

// Forget deletes revisions in the given order. It deletes a revision's main Secret before the Secrets in which its
// content continues, so that an interruption leaves no incomplete revision.
func (s Store) Forget(ctx context.Context, revisions Log) error {
	for _, r := range revisions {
		selector := fmt.Sprintf("%s=%s,%s=%d,%s",
			kube.InstallationLabel, r.Installation, revisionLabel, r.Number, partLabel)
		parts, err := s.list(ctx, selector)
		if err != nil {
			return err
		}
		names := []string{headName(r)}
		for _, part := range parts.Items {
			names = append(names, part.Name)
		}
		for _, name := range names {
			err := cluster.RetryOnConflict(ctx, func() error {
				return s.secrets().Delete(ctx, name, metav1.DeleteOptions{})
			})
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("deleting revision %d of %s: %w", r.Number, r.Installation, err)
			}
		}
	}
	return nil
}

// Permissions returns the permissions that are needed to record revisions and to hold the lock.
func (s Store) Permissions() []cluster.Permission {
	secrets := kube.Address{ID: kube.ID{Kind: "Secret", Namespace: s.Namespace}, Resource: "secrets"}
	leases := kube.Address{
		ID: kube.ID{Group: "coordination.k8s.io", Kind: "Lease", Namespace: s.Namespace}, Resource: "leases",
	}
	var permissions []cluster.Permission
	for _, verb := range []string{"create", "update", "delete"} {
		permissions = append(permissions,
			cluster.Permission{Verb: verb, At: secrets}, cluster.Permission{Verb: verb, At: leases})
	}
	return append(permissions,
		cluster.Permission{Verb: "patch", At: secrets}, cluster.Permission{Verb: "get", At: leases})
}
