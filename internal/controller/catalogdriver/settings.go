package catalogdriver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/overlay"
)

// These are the policy's fields that a person can also set with a flag of opgrade apply, and that revisions remember.
const (
	registryField = "registry"
	patchesField  = "patches"
	skipField     = "skip"
)

// settings are a policy's registry, patches and skip, in the form that package upgrade takes.
type settings struct {
	mirrors kube.Mirrors
	overlay overlay.Overlay
	// fields names those of the three that the policy sets.
	fields []string
}

// parseSettings returns a policy.InvalidError that names the first wrong entry.
func parseSettings(spec v1alpha1.OperatorPolicySpec) (settings, error) {
	s := settings{mirrors: kube.Mirrors{}}
	for i, mirror := range spec.Registry {
		if !s.mirrors.Add(mirror.From, mirror.To) {
			return s, policy.Invalid("spec.registry[%d]: write from and to without a scheme, "+
				"as in {from: quay.io, to: mirror.example.com/quay}", i)
		}
	}
	for i, raw := range spec.Patches {
		file := manifest.File{Name: fmt.Sprintf("spec.patches[%d]", i), Data: raw.Raw}
		patches, err := overlay.ParsePatches(file, overlay.Target{})
		if err != nil {
			return s, policy.Invalid("%w", err)
		}
		s.overlay.Patches = append(s.overlay.Patches, patches...)
	}
	for i, text := range spec.Skip {
		target, err := overlay.ParseTarget(text)
		if err != nil {
			return s, policy.Invalid("spec.skip[%d]: %w", i, err)
		}
		s.overlay.Skip = append(s.overlay.Skip, target)
	}
	for field, set := range map[string]bool{
		registryField: spec.Registry != nil, patchesField: spec.Patches != nil, skipField: spec.Skip != nil,
	} {
		if set {
			s.fields = append(s.fields, field)
		}
	}
	slices.Sort(s.fields)
	return s, nil
}

// forRequest returns the mirrors and the overlay for a request. A field that the policy sets replaces what the
// revisions remember, and so does one that it set earlier and has since dropped. Any other keeps what a person gave.
func (s settings) forRequest(setEarlier string, remembered kube.Mirrors) (kube.Mirrors, overlay.Overlay) {
	owned := slices.Concat(s.fields, strings.Fields(setEarlier))
	mirrors, changes := kube.Mirrors{}, overlay.Overlay{}
	if slices.Contains(owned, registryField) {
		for registry := range remembered {
			mirrors[registry] = registry // This forgets the registry's mirror.
		}
		maps.Copy(mirrors, s.mirrors)
	}
	if slices.Contains(owned, patchesField) {
		changes.Patches = append([]overlay.Patch{}, s.overlay.Patches...)
	}
	if slices.Contains(owned, skipField) {
		changes.Skip = append([]overlay.Target{}, s.overlay.Skip...)
	}
	return mirrors, changes
}
