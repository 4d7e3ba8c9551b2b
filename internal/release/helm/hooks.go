package helm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Hooks are the hooks that one install, upgrade or rollback runs.
//
// A pending record stores how far they have got as one number, so that a resumed run repeats none that has finished.
// The number is 2i+1 once the hook at position i may have been created, and 2i+2 once it has succeeded.
type Hooks struct {
	Pre, Post Event
	// Definitions are the CRDs and Namespaces that the chart marks as hooks. Deleting one would delete its content, and
	// changing a CRD needs the checks. They are therefore not run as hooks, and are applied like the objects in crds/.
	Definitions []*kube.Object
}

// Event is the hooks of one event, such as pre-upgrade, in the order in which they run.
type Event struct {
	name  helmrelease.HookEvent
	hooks []hook
}

// hook is one object of a hook.
type hook struct {
	// stored is the hook in the record, which gets the result.
	stored   *helmrelease.Hook
	object   *kube.Object
	at       kube.Address
	position int
}

func (h hook) started() int   { return 2*h.position + 1 }
func (h hook) succeeded() int { return 2*h.position + 2 }

func (h hook) deletedOn(policy helmrelease.HookDeletePolicy) bool {
	return slices.Contains(h.stored.DeletePolicies, policy) ||
		len(h.stored.DeletePolicies) == 0 && policy == helmrelease.HookBeforeHookCreation
}

// runs reports whether the hook must complete. A hook of any other kind only has to exist.
func (h hook) runs() bool { return h.at.Type() == kube.Job || h.at.Type() == kube.Pod }

// leftOver reports whether live, which an earlier run of the hook created, is going to stay.
func (h hook) leftOver(live *kube.Object) bool {
	return !h.deletedOn(helmrelease.HookBeforeHookCreation) && live.GetDeletionTimestamp() == nil
}

// named completes the name of a hook that has only a generateName, which the decoder has copied to its name. The
// suffix comes from run and not from the server, so that a resumed run finds the object that it has created.
func (h hook) named(run string) hook {
	const maxPrefix = 58 // The API server shortens a generateName to the same length.
	if h.object.GetGenerateName() != h.at.Name {
		return h
	}
	hash := sha256.Sum256(fmt.Append(nil, run, "/", h.position))
	h.at.Name = fmt.Sprintf("%.*s%.5s", maxPrefix, h.at.Name, hex.EncodeToString(hash[:]))
	h.object = h.object.DeepCopy()
	h.object.SetName(h.at.Name)
	return h
}

// HooksFor returns the hooks that the record has for an install, an upgrade or a rollback. apis are those that the
// cluster will serve afterwards.
func (r *Record) HooksFor(operation plan.Operation, apis kube.APIs) (Hooks, error) {
	var all Hooks
	position := 0
	for prefix, event := range []*Event{&all.Pre, &all.Post} {
		event.name = helmrelease.HookEvent([]string{"pre-", "post-"}[prefix] + string(operation))
		for _, stored := range ordered(r.Hooks, event.name) {
			objects, err := manifest.DecodeFiles([]manifest.File{{Name: stored.Path, Data: []byte(stored.Manifest)}})
			if err != nil {
				return Hooks{}, err
			}
			placed, err := source.Release{Source: stored.Path, Objects: objects}.InNamespace(r.Namespace, apis.Scope)
			if err != nil {
				return Hooks{}, err
			}
			for _, o := range placed.Objects {
				if t := kube.TypeOf(o); t == kube.CRD || t == kube.Namespace {
					kube.Normalize(o)
					all.Definitions = append(all.Definitions, o)
					continue
				}
				event.hooks = append(event.hooks, hook{stored: stored, object: o, position: position})
				position++
			}
		}
	}
	return all, all.locate(apis.After(all.Definitions))
}

func (h Hooks) locate(apis kube.APIs) error {
	for _, hooks := range [][]hook{h.Pre.hooks, h.Post.hooks} {
		for i, found := range hooks {
			id, kind := kube.IDOf(found.object), found.object.GroupVersionKind()
			if !apis.Serves(kind) {
				return fmt.Errorf("the hook %s needs the API %s, which the cluster does not serve; "+
					"install what provides it, or pass --no-hooks", id, kind.GroupVersion())
			}
			hooks[i].at, _ = apis.Locate(id, kind.Version)
		}
	}
	return nil
}

// ordered returns the hooks of an event by weight and then by name, as Helm runs them.
func ordered(all []*helmrelease.Hook, event helmrelease.HookEvent) []*helmrelease.Hook {
	hooks := slices.DeleteFunc(slices.Clone(all), func(h *helmrelease.Hook) bool {
		return !slices.Contains(h.Events, event)
	})
	slices.SortStableFunc(hooks, func(a, b *helmrelease.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

// Objects returns the objects of all the hooks.
func (h Hooks) Objects() []*kube.Object {
	var objects []*kube.Object
	for _, found := range slices.Concat(h.Pre.hooks, h.Post.hooks) {
		objects = append(objects, found.object)
	}
	return objects
}

// Steps returns the step that runs the event's hooks, or no step if it has none. The plan's digest covers stable, which
// are the record's hooks without their random values.
func (e Event) Steps(stable []*helmrelease.Hook) []plan.Step {
	if len(e.hooks) == 0 {
		return nil
	}
	hash := sha256.New()
	for _, h := range ordered(stable, e.name) {
		fmt.Fprintf(hash, "%q", h.Manifest)
	}
	return []plan.Step{{
		Kind: plan.StepHook, Title: fmt.Sprintf("Run %s hooks", e.name), Objects: e.ids(),
		Payload: e, PayloadDigest: fmt.Sprintf("%s %x", e.name, hash.Sum(nil)),
	}}
}

func (e Event) ids() []kube.ID {
	var ids []kube.ID
	for _, h := range e.hooks {
		ids = append(ids, h.at.ID)
	}
	return ids
}

// Findings warns that the effects of the hooks are unknown.
func (h Hooks) Findings() []check.Finding {
	return slices.Concat(UncheckedHooks(h.Pre.name, h.Pre.ids()), UncheckedHooks(h.Post.name, h.Post.ids()))
}
