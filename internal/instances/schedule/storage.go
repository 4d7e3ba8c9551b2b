package schedule

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Storage moves the instances of one CRD to its storage version.
type Storage struct {
	CRD kube.ID
	// Resource is the API version through which the instances are rewritten.
	Resource schema.GroupVersionResource
	// Target is the storage version.
	Target string
	// Keep lists the versions at which managedFields entries may stay.
	Keep []string
	// Dropped lists the versions that the next release removes. It is empty if that release is unknown.
	Dropped []string
	// Fallback, if set, is an old version to write through when Resource refuses an instance that the rules have not
	// migrated yet. The server still stores the instance as Target.
	Fallback string
}

func (m CRDMigration) storage() *Storage {
	s := &Storage{CRD: m.CRD, Resource: m.Storage.Resource, Target: m.Storage.Target, Dropped: m.Storage.Dropped}
	for _, version := range kube.Versions(m.Storage.Retired) {
		if version["served"] == true {
			s.Keep = append(s.Keep, kube.Field[string](version, "name"))
		}
	}
	return s
}

// NewStorage returns the storage migration of a live CRD when the next release is unknown. managedFields entries move
// to the preferred version. With a conversion webhook, entries stay at any version that is served, not stored and not
// deprecated.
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

// Steps returns the step that rewrites the instances, followed by the step that trims the stored versions.
func (s *Storage) Steps() []plan.Step {
	objects, payload := []kube.ID{s.CRD}, Payload{Storage: s}
	return []plan.Step{
		{
			Kind: StepStore, Title: "Store " + s.CRD.Name + " as " + s.Target,
			Objects: objects, Payload: payload, WritesInstances: true,
		},
		{Kind: StepTrim, Title: "Trim the stored versions of " + s.CRD.Name, Objects: objects, Payload: payload},
	}
}
