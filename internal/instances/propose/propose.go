// Package propose writes a first draft of migration rules from the CRDs of two releases. It talks to no cluster. Start
// with Rules.
package propose

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Draft is a proposed rule file.
type Draft struct {
	// Version is the version of the one step that each kind gets.
	Version string
	kinds   []kindRules
	// dropped lists the kinds that the new release has no successor for.
	dropped []schema.GroupKind
}

// kindRules are the proposed rules for one kind.
type kindRules struct {
	kind      schema.GroupKind
	proposals []proposal
}

// proposal is one rule with the reason for it. A gap may have no rule.
type proposal struct {
	// field is the path of the field that the rule reads. It is empty if the rule concerns no single field.
	field   string
	comment string
	// gap is true if the author must decide what happens.
	gap  bool
	rule *rule
}

// Rules proposes the rules that migrate instances from one release to the next. It proposes a move where a field has
// vanished and a similar one has appeared, and a conversion where the API version, group or kind has changed. Every
// other breaking change becomes a gap.
func Rules(old, next []*kube.Object, version string) (Draft, error) {
	before, err := definitions(old)
	if err != nil {
		return Draft{}, fmt.Errorf("the old release: %w", err)
	}
	after, err := definitions(next)
	if err != nil {
		return Draft{}, fmt.Errorf("the new release: %w", err)
	}
	draft := Draft{Version: version}
	byName := func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }
	for _, kind := range slices.SortedFunc(maps.Keys(before), byName) {
		to := successor(kind, before, after)
		if to == nil {
			draft.dropped = append(draft.dropped, kind)
		} else if proposals := forKind(before[kind], to); proposals != nil {
			draft.kinds = append(draft.kinds, kindRules{kind: kind, proposals: proposals})
		}
	}
	return draft, nil
}

// Gaps returns how many decisions are left to the author.
func (d Draft) Gaps() int {
	gaps := len(d.dropped)
	for _, k := range d.kinds {
		for _, p := range k.proposals {
			if p.gap {
				gaps++
			}
		}
	}
	return gaps
}

// Empty reports whether the releases differ in nothing that can break an instance.
func (d Draft) Empty() bool { return len(d.kinds) == 0 && len(d.dropped) == 0 }

type definitionsByKind map[schema.GroupKind]*crd.Definition

func definitions(objects []*kube.Object) (definitionsByKind, error) {
	all := definitionsByKind{}
	for kind, o := range kube.Definitions(objects) {
		definition, err := crd.Parse(o)
		if err != nil {
			return nil, err
		}
		if definition.Preferred() != nil {
			all[kind] = definition
		}
	}
	if len(all) == 0 {
		return nil, errors.New("it has no CRD that serves a version; give the manifests that define the instances")
	}
	return all, nil
}

// successor returns the CRD of the new release that takes the place of a kind. That is the kind itself, or else the
// only kind of the same name in another group, or else the only kind with a similar name in the same group.
func successor(kind schema.GroupKind, before, after definitionsByKind) *crd.Definition {
	if after[kind] != nil {
		return after[kind]
	}
	var sameName, similarName []*crd.Definition
	for other, definition := range after {
		// A release may serve the old and the new kind side by side, so a successor need not be new. A kind that was
		// already there counts only if its name extends the old one, as IPAddressPool does AddressPool.
		if other.Kind == kind.Kind {
			sameName = append(sameName, definition)
		} else if other.Group == kind.Group && similarNames(kind.Kind, other.Kind) &&
			(before[other] == nil || strings.HasSuffix(other.Kind, kind.Kind)) {
			similarName = append(similarName, definition)
		}
	}
	if len(sameName) == 1 {
		return sameName[0]
	} else if len(sameName) == 0 && len(similarName) == 1 {
		return similarName[0]
	}
	return nil
}

// forKind returns the proposals for the instances at every version that the old CRD serves.
func forKind(before, after *crd.Definition) []proposal {
	var versions []versionProposals
	var staying, leaving []string
	for _, from := range before.Versions {
		if !from.Served {
			continue
		}
		to, apiVersion := after.Version(from.Name), before.Kind.WithVersion(from.Name).GroupVersion().String()
		if after.Serves(from.Name) && before.Kind == after.Kind {
			staying = append(staying, apiVersion)
		} else {
			to, leaving = after.Preferred(), append(leaving, apiVersion)
		}
		versions = append(versions, versionProposals{apiVersion, byPath(to.Root()), forVersions(from, to)})
	}
	proposals := merge(versions)
	if before.Scope != after.Scope {
		comment := fmt.Sprintf("the scope changes from %s to %s; rules cannot change an instance's namespace.",
			before.Scope, after.Scope)
		proposals = append(proposals, proposal{gap: true, comment: comment})
	}
	if leaving == nil {
		return proposals
	}
	convert := &rule{Convert: conversion{Version: after.Preferred().Name}}
	if after.Kind.Group != before.Kind.Group {
		convert.Convert.Group = after.Kind.Group
	}
	if after.Kind.Kind != before.Kind.Kind {
		convert.Convert.Kind = after.Kind.Kind
	}
	if staying != nil {
		convert.When = hasAPIVersion(leaving)
	}
	comment := fmt.Sprintf("The new release does not serve %s as %s.", before.Kind.Kind, strings.Join(leaving, " or "))
	return append(proposals, proposal{comment: comment, rule: convert})
}
