package extension

import (
	"context"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/oci"
)

// These reasons explain an entry of List that has no upgrade to approve.
const (
	NotPinned    approval.Reason = "NotPinned"
	NotInstalled approval.Reason = "NotInstalled"
	Unresolved   approval.Reason = "Unresolved"
)

// List checks and returns the next upgrade of each pinned extension that installs into a namespace, or into any if
// that is empty. An extension whose upgrades cannot be checked gets an entry that says why.
func List(ctx context.Context, client *cluster.Client, puller oci.Puller, namespace string) ([]approval.Waiting, error) {
	c, err := NewClient(ctx, client, puller)
	if err != nil {
		return nil, err
	}
	extensions, err := c.Extensions(ctx)
	if err != nil {
		return nil, err
	}
	var all []approval.Waiting
	for _, e := range extensions {
		if namespace != "" && e.Spec.Namespace != namespace || e.DeletionTimestamp != nil {
			continue
		}
		if w := c.waiting(ctx, e); w != nil {
			all = append(all, *w)
		}
	}
	return all, ctx.Err()
}

// waiting returns an extension's entry, or nil if it is pinned and up to date.
func (c *Client) waiting(ctx context.Context, e *Extension) *approval.Waiting {
	switch pin, pinned := e.Pin(); {
	case !pinned:
		message, fix := e.notPinned()
		return e.unchecked(NotPinned, check.Warn, message, fix)
	case !e.runs(pin):
		return e.unchecked(NotInstalled, check.Warn, e.notInstalled(), "wait for OLM, or fix what it reports")
	}
	u, err := c.prepare(ctx, e, "")
	if u != nil {
		err = u.check(ctx)
	}
	switch {
	case err != nil:
		return e.unchecked(Unresolved, check.Block, "the next version could not be checked: "+err.Error(),
			"fix that; opgrade pulls the images of catalogs and bundles itself, with the credentials of docker login")
	case u == nil:
		return nil
	}
	return new(u.Waiting())
}

// entry returns what every entry of the extension has.
func (e *Extension) entry(findings []check.Finding) approval.Waiting {
	return approval.Waiting{
		Extension: e.Name, Namespace: e.Spec.Namespace, Package: e.Spec.Source.Catalog.PackageName,
		From: e.Status.Install.Bundle.Name, Findings: check.Overrides{}.Apply(append([]check.Finding{}, findings...)),
		Blocked: check.Blocked(findings),
	}
}

func (e *Extension) unchecked(reason approval.Reason, severity check.Severity, message, fix string) *approval.Waiting {
	w := e.entry([]check.Finding{check.Finding{
		ID: check.NewID(check.Unchecked, "extension"), Check: check.Unchecked, Severity: severity,
		Message: message, Fix: fix, Final: severity == check.Block,
	}.About(e.ID())})
	w.Reason = reason
	return &w
}
