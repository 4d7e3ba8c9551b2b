package helm

import (
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
)

// Entry is what the metadata of a record says about it, which is much cheaper to read than the record.
type Entry struct {
	Revision int
	Status   Status
	Created  time.Time
	// Run is set if opgrade wrote the record, or one from which Helm copied its labels. See RunLabel.
	Run string
	// HookProgress says how far opgrade got with the hooks of a pending record. See Hooks.
	HookProgress int
}

// History lists a release's records, oldest first.
type History []Entry

// Last returns the newest entry, or a zero Entry if there is none.
func (h History) Last() Entry {
	if len(h) == 0 {
		return Entry{}
	}
	return h[len(h)-1]
}

// Current returns the revision that the cluster runs, and the later revisions, whose objects may be live too. The base
// is the newest deployed revision. It is the newest superseded one if none is deployed, as when a run was killed
// between the two writes that change these statuses. It is zero if no revision has succeeded since the release was
// last uninstalled.
func (h History) Current() (base Entry, attempts History) {
	for i, e := range slices.Backward(h) {
		if e.Status == common.StatusUninstalled {
			h = h[i+1:]
			break
		}
	}
	for _, status := range []Status{common.StatusDeployed, common.StatusSuperseded} {
		for i, e := range slices.Backward(h) {
			if e.Status == status {
				return e, h[i+1:]
			}
		}
	}
	return Entry{}, h
}

// Installed reports whether the release exists and has not been uninstalled.
func (h History) Installed() bool { return len(h) > 0 && h.Last().Status != common.StatusUninstalled }

// Surplus returns the oldest entries to delete so that at most keep remain. The base and the attempts after it are
// never among them, because they say what may be live. If keep is not positive, all entries are kept.
func (h History) Surplus(keep int) History {
	base, attempts := h.Current()
	older := len(h) - len(attempts)
	if base.Revision != 0 {
		older--
	}
	if keep <= 0 {
		return nil
	}
	return h[:max(0, min(older, len(h)-keep))]
}
