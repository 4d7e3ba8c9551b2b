package extension

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// ErrInstalled means that the extension already runs the requested version.
var ErrInstalled = errors.New("already installed")

// Upgrade is one move of an extension's pin.
type Upgrade struct {
	Extension *Extension
	To        Candidate
	// Digest changes with the extension's spec, its installed bundle and the content of the new bundle's image.
	Digest string
	// ManagedBy names the tool that applies the ClusterExtension from a source, and so would move the pin back. It is
	// empty if there is none.
	ManagedBy string
	Findings  []check.Finding
	Impacts   []check.Impact
	// Notes are sentences to show in the plan.
	Notes []string

	client *Client
	bundle *bundle.Bundle
}

// Review finds and checks the upgrade of the named extension. to is a bundle's name, a version, or empty for the next
// version. If the pin has moved and OLM has not followed, the upgrade is the one to that pin.
func (c *Client) Review(ctx context.Context, name, to string) (*Upgrade, error) {
	o, e, err := c.get(ctx, name)
	if err != nil {
		return nil, err
	}
	installed := e.Status.Install.Bundle
	pin, pinned := e.Pin()
	switch {
	case !pinned:
		message, fix := e.notPinned()
		return nil, fmt.Errorf("%s; %s", message, fix)
	case installed.Name == "":
		return nil, errors.New(e.notInstalled())
	case e.runs(pin) && names(to, installed.Name, installed.Version):
		return nil, ErrInstalled
	case !e.runs(pin) && to == "":
		to = pin.String()
	}
	u, err := c.prepare(ctx, e, to)
	switch {
	case !e.runs(pin) && (err != nil || !u.To.Version.Equals(pin)):
		return nil, errors.Join(fmt.Errorf("%s; wait for OLM, or set %s back to %s",
			e.notInstalled(), pinField, installed.Version), err)
	case err != nil:
		return nil, err
	case u == nil:
		return nil, fmt.Errorf("%s: no upgrade waits for approval; its catalogs have no successor of %s",
			e.ID(), installed.Name)
	}
	u.ManagedBy = managedBy(o)
	return u, u.check(ctx)
}

// prepare resolves an upgrade and pulls its bundle. It returns nil if to is empty and there is no next version.
func (c *Client) prepare(ctx context.Context, e *Extension, to string) (*Upgrade, error) {
	offers, err := c.Offers(ctx, e)
	if err != nil {
		return nil, err
	}
	var next *Candidate
	if to == "" {
		next, err = e.Next(offers)
	} else {
		next, err = e.resolve(offers, to)
	}
	if next == nil {
		return nil, err
	}
	b, err := next.Package.BundleImage(ctx, next.Name)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	parts := []any{e.UID, e.Spec, e.Status.Install, next.Name, b.Digest()}
	_ = json.NewEncoder(hash).Encode(parts) // These came from JSON, so they encode.
	return &Upgrade{Extension: e, To: *next, Digest: hex.EncodeToString(hash.Sum(nil)[:16]), client: c, bundle: b}, nil
}

// managedBy names the tool that applies a ClusterExtension, or returns "".
func managedBy(o *kube.Object) string {
	by, found := owner.Of(o, nil, nil)
	if name := kube.InstallationOf(o); name != "" {
		by, found = owner.Owner{Tool: kube.Manager, Name: name}, true
	}
	if !found {
		return ""
	}
	return strings.TrimSpace(by.Advice().ManagedBy + " " + strings.TrimPrefix(by.Namespace+"/"+by.Name, "/"))
}

// Waiting describes the upgrade as opgrade pending lists it.
func (u *Upgrade) Waiting() approval.Waiting {
	w := u.Extension.entry(u.Findings)
	w.To, w.Digest = u.To.Name, u.Digest
	return w
}

// Change describes the move of the pin.
func (u *Upgrade) Change() *plan.Change {
	return &plan.Change{
		Action: plan.Update, Object: u.Extension.ID(),
		Reason: fmt.Sprintf("%s moves from %s to %s", pinField, u.Extension.Spec.Source.Catalog.Version, u.To.Pin()),
	}
}
