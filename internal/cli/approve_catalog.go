package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/catalogdriver"
	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/installplan"
	"opgrade.dev/opgrade/internal/upgrade"
)

// approvePolicy approves the upgrade that a policy with a catalog has waiting.
func (ap *approver) approvePolicy(ctx context.Context, u *upgrade.Upgrader, p *policy.Policy) error {
	shown, err := pending.Review(p, ap.request)
	if errors.Is(err, installplan.ErrAlreadyApproved) {
		ap.say("%s is already approved; nothing was written.", strings.Join(ap.request.To, ", "))
		return nil
	} else if err != nil {
		return err
	}
	shown.Server = u.Cluster.Server
	if err := ap.decide(ctx, shown); err != nil || ap.dryRun {
		return err
	}
	grant := catalogdriver.Grant{CSV: shown.To, Digest: shown.Digest}
	var harmed []schema.GroupKind
	for _, f := range shown.Findings {
		if !f.Accepted {
			continue
		}
		grant.Accepted = append(grant.Accepted, f.ID)
		if (f.Check == check.DataLoss || f.Check == check.InvalidInstance) && len(f.Objects) > 0 && !slices.Contains(harmed, f.Objects[0].GroupKind()) {
			harmed = append(harmed, f.Objects[0].GroupKind())
		}
	}
	if err := ap.saveKinds(ctx, u, harmed); err != nil {
		return err
	}
	if err := catalogdriver.Approve(ctx, u.Cluster, p, grant); err != nil {
		return err
	}
	ap.say("%s is approved. The controller applies it now, unless its plan has changed.", shown.To)
	return nil
}

// saveKinds saves every instance, since a policy's status names only the first of those that are harmed.
func (ap *approver) saveKinds(ctx context.Context, u *upgrade.Upgrader, kinds []schema.GroupKind) error {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return err
	}
	selections := make([]history.Selection, len(kinds))
	for i, kind := range kinds {
		api, served := apis.Kinds[kind]
		if !served {
			return fmt.Errorf("%s is not served, so its instances cannot be saved, and nothing was approved", kind)
		}
		for _, version := range api.Versions {
			selections[i].Resources = append(selections[i].Resources, schema.GroupVersionResource{Group: kind.Group, Version: version, Resource: api.Resource})
		}
	}
	return u.Save(ctx, ap.backupFolder, ap.request.Package, selections)
}
