package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// cause is what the instances of one finding have in common.
type cause struct {
	check    Name
	severity Severity
	field    string
	// variant sets apart causes of one check and field.
	variant string
}

// violation is a cause as it shows in one instance.
type violation struct {
	cause
	// at is the place in the instance, where that says more than the field.
	at string
	// family is the field's parent and "*", if the field is a key of the user's choice.
	family   string
	note     string
	anyWrite bool
	// statusWrite is as in crd.Problem.
	statusWrite bool
}

func hitAt(check Name, severity Severity, path crd.Path) violation {
	return violation{cause: cause{check: check, severity: severity, field: path.Field()}, at: path.String()}
}

// violationSet collects the hits on the instances of one CRD. It keeps the name of each instance that is hit
// and a pointer for each hit, and nothing of the others.
type violationSet struct {
	kind schema.GroupKind
	// total is the number of instances, or zero if there was no reason to read them.
	total int
	// failure says why some instances could not be read.
	failure error
	// groups is set by close.
	groups []*group

	mutex    sync.Mutex
	distinct map[violation]*violation
	hits     map[types.NamespacedName][]*violation
	names    []types.NamespacedName
}

// group is the instances that share a cause.
type group struct {
	cause
	// objects holds the first MaxObjects of count.
	objects  []kube.ID
	count    int
	anyWrite int
	notes    map[string]bool
	// statusWrite reports that the status of some instance cannot be written while the error stays.
	statusWrite bool
	// places says where the first instances are hit. at is the first place, and scattered that there are others.
	places    []string
	at        string
	scattered bool
}

func newLedger(kind schema.GroupKind) *violationSet {
	return &violationSet{kind: kind, distinct: map[violation]*violation{}, hits: map[types.NamespacedName][]*violation{}}
}

func (l *violationSet) add(o *kube.Object, hits []violation) {
	if len(hits) == 0 {
		return
	}
	slices.SortFunc(hits, func(a, b violation) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.note, b.note)) })
	name := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
	// The first place is enough where every item of a long list is hit alike.
	known := map[violation]bool{}
	anywhere := func(h violation) violation {
		h.at = ""
		return h
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, h := range l.hits[name] {
		known[anywhere(*h)] = true
	}
	for _, h := range hits {
		if known[anywhere(h)] {
			continue
		}
		known[anywhere(h)] = true
		if l.distinct[h] == nil {
			l.distinct[h] = new(h)
		}
		l.hits[name] = append(l.hits[name], l.distinct[h])
	}
}

// close groups the hits, in an order that does not depend on which core saw an instance first.
func (l *violationSet) close() {
	l.foldFamilies()
	l.names = slices.SortedFunc(maps.Keys(l.hits), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	groups := map[cause]*group{}
	for _, name := range l.names {
		stuck := map[cause]bool{}
		for _, h := range l.hits[name] {
			if groups[h.cause] == nil {
				groups[h.cause] = &group{cause: h.cause, notes: map[string]bool{}}
			}
			g := groups[h.cause]
			g.notes[h.note] = true
			g.statusWrite = g.statusWrite || h.statusWrite
			wasStuck, again := stuck[h.cause]
			if !again {
				g.include(l.id(name), h.at)
			}
			if h.anyWrite && !wasStuck {
				g.anyWrite++
			}
			stuck[h.cause] = wasStuck || h.anyWrite
		}
	}
	l.groups = slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.check, b.check), cmp.Compare(a.field, b.field), cmp.Compare(a.variant, b.variant))
	})
}

// foldFamilies makes one cause of many keys that users chose under one parent.
func (l *violationSet) foldFamilies() {
	members := map[string]map[string]bool{}
	for h := range l.distinct {
		if members[h.family] == nil {
			members[h.family] = map[string]bool{}
		}
		members[h.family][h.field] = true
	}
	for _, h := range l.distinct {
		if h.family != "" && len(members[h.family]) > maxDetails {
			h.field = h.family
		}
	}
}

func (l *violationSet) id(name types.NamespacedName) kube.ID {
	return kube.ID{Group: l.kind.Group, Kind: l.kind.Kind, Namespace: name.Namespace, Name: name.Name}
}

// affected returns every instance that loses a value or becomes invalid.
func (l *violationSet) affected() []kube.ID {
	var ids []kube.ID
	for _, name := range l.names {
		if slices.ContainsFunc(l.hits[name], func(h *violation) bool {
			return h.severity == Block && (h.check == DataLoss || h.check == InvalidInstance)
		}) {
			ids = append(ids, l.id(name))
		}
	}
	return ids
}

func (l *violationSet) of(check Name) []*group {
	return slices.DeleteFunc(slices.Clone(l.groups), func(g *group) bool { return g.check != check })
}

func (g *group) include(id kube.ID, at string) {
	if g.count++; g.count <= MaxObjects {
		g.objects = append(g.objects, id)
	}
	if g.count == 1 {
		g.at = at
	}
	g.scattered = g.scattered || at != g.at
	if at != g.field && len(g.places) < maxDetails {
		g.places = append(g.places, id.String()+": "+at)
	}
}

// finding returns the group as a finding that lacks only its words.
func (g *group) finding(of *crd.Definition) Finding {
	about := slices.DeleteFunc([]string{of.Name(), g.field, slug(g.variant)}, func(part string) bool { return part == "" })
	return Finding{
		ID: NewID(g.check, about...), Check: g.check, Severity: g.severity, Path: g.field,
		Count: g.count, Objects: g.objects, Details: g.details(),
	}
}

// details gives a place that all instances share only once.
func (g *group) details() []string {
	if len(g.places) > 1 && !g.scattered {
		return []string{"at " + g.at}
	}
	return g.places
}

// slug makes words fit for an ID, which users type as a flag's value.
func slug(words string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(words), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.'
	}), "-")
}
