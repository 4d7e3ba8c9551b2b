package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// SharedAccounts describes the service accounts that a bundle has in common with other bundles, which OLM allows. Such
// an account has the label of the installation that created it, and is deleted with the last one that needs it.
type SharedAccounts struct {
	// With names the installations with which this one may share an account.
	With []string
	// NeededBy names, for an account that the release lacks, an installation that still needs it.
	NeededBy map[kube.ID]string
	// Inherited lists the accounts that the release lacks and that have the label of an installation which is gone.
	Inherited []kube.ID
}

func (d *Draft) sharesAccount(live *kube.Object) bool {
	return kube.TypeOf(live) == kube.ServiceAccount && slices.Contains(d.in.Accounts.With, kube.InstallationOf(live))
}
