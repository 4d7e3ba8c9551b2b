package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Storage moves the instances of one CRD to its storage version.
type Storage struct {
	CRD kube.ID
	// Resource is where to rewrite the instances, and Target the storage version.
	Resource schema.GroupVersionResource
	Target   string
	// Keep are the versions that managedFields may go on naming.
	Keep []string
	// Dropped are the versions that the instances leave, if the next release is known.
	Dropped []string
	// Fallback, if set, is an old version to write through where Resource refuses an instance that the rules
	// have yet to migrate. The server stores it as Target all the same.
	Fallback string
}

func (c CRDMigration) storage() *Storage {
	s := &Storage{CRD: c.CRD, Resource: c.Storage.Resource, Target: c.Storage.Target, Dropped: c.Storage.Dropped}
	for _, version := range kube.Versions(c.Storage.Retired) {
		if version["served"] == true {
			s.Keep = append(s.Keep, kube.Field[string](version, "name"))
		}
	}
	return s
}

// NewStorage returns the storage migration of a live CRD, for which nothing is known of the next release.
// It takes every version to be on its way out, unless a webhook makes that one's fields differ and it is in good standing.
func NewStorage(live *crd.Definition) *Storage {
	s := &Storage{CRD: kube.IDOf(live.Object), Resource: live.Resource(live.Preferred().Name), Target: live.Storage.Name}
	for _, version := range kube.Versions(live.Object) {
		name := kube.Field[string](version, "name")
		if name == s.Resource.Version || live.Webhook && live.Serves(name) && !live.Stores(name) && version["deprecated"] != true {
			s.Keep = append(s.Keep, name)
		}
	}
	return s
}

// Steps returns the rewriting of the instances, and then the trimming of the stored versions.
func (s *Storage) Steps() []Step {
	objects := []kube.ID{s.CRD}
	return []Step{
		{Kind: StepStore, Title: "Store " + s.CRD.Name + " as " + s.Target, Objects: objects, Storage: s},
		{Kind: StepTrim, Title: "Trim the stored versions of " + s.CRD.Name, Objects: objects, Storage: s},
	}
}
