package inventory

import (
	"encoding/json"
	"sync"
	"sync/atomic"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// maxKeptIfRoom limits the JSON that helmObjects.keepIfRoom holds for one cluster.
const maxKeptIfRoom = 1 << 20

// helmObjects holds the objects of Helm releases that came with a list, which saves reading each of them again to look
// for edits. The zero value is ready to use, and it is safe for concurrent use.
type helmObjects struct {
	// encoded holds the JSON of each object, by its kube.ID.
	encoded sync.Map
	// used counts the bytes that keepIfRoom has kept.
	used atomic.Int64
}

// keep stores an object if it belongs to a Helm release, and returns the bytes that it takes.
func (h *helmObjects) keep(o *kube.Object) int {
	if owner.HelmRelease(o) == "" {
		return 0
	}
	encoded, _ := json.Marshal(o.Object) // It was decoded from JSON.
	h.encoded.Store(kube.IDOf(o), encoded)
	return len(encoded)
}

// keepIfRoom is keep for the kinds that every application's chart has, so that a cluster may have thousands of them.
func (h *helmObjects) keepIfRoom(o *kube.Object) {
	if h.used.Load() < maxKeptIfRoom {
		h.used.Add(int64(h.keep(o)))
	}
}

// find returns an object that was kept, or nil.
func (h *helmObjects) find(id kube.ID) *kube.Object {
	o := &kube.Object{}
	if encoded, kept := h.encoded.Load(id); !kept || o.UnmarshalJSON(encoded.([]byte)) != nil {
		return nil
	}
	return o
}
