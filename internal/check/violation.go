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

// cause is what the instances of one finding have in common: the same check objects to the same field in each.
type cause struct {
	check    Name
	severity Severity
	field    string
	// variant tells apart different causes that have the same check and field.
	variant string
}

// violation is one occurrence of a cause in one instance.
type violation struct {
	cause
	// at is the exact path in the instance. Unlike field, it includes list indexes and map keys.
	at string
	// family is the path of the field's parent followed by "*", if the field is a map key that the user chose. It
	// replaces field when many keys of that map are affected, so that they share one finding.
	family string
	// file is the instance as it was read from a file, or nil. Several files may hold instances of one name.
	file *kube.Object
	// note is a detail for the finding's message, such as the validation error or the name of a tool.
	note string
	// anyWrite is true if the server would reject every write of the instance.
	anyWrite bool
	// statusWrite is true if the server would reject a write of the status that leaves the error in place.
	statusWrite bool
}

func violationAt(check Name, severity Severity, path crd.Path) violation {
	return violation{cause: cause{check: check, severity: severity, field: path.Field()}, at: path.String()}
}

// violationSet collects the violations in the instances of one CRD. To save memory it stores equal violations once,
// keeps only the name of an affected instance, and keeps nothing about the other instances.
type violationSet struct {
	kind schema.GroupKind
	// total is the number of instances, or zero if there was no reason to read them.
	total int
	// failure says why some instances could not be read.
	failure error
	// noticeFailure is like failure, for instances that were read only to find retired fields.
	noticeFailure error
	// groups holds the violations grouped by cause. It is set by close.
	groups []*group
	// locations says where the instances from files are written.
	locations kube.Locations

	mutex      sync.Mutex
	distinct   map[violation]*violation
	byInstance map[types.NamespacedName][]*violation
	names      []types.NamespacedName
}

// group is the instances that share a cause. Each group becomes one finding.
type group struct {
	cause
	// objects holds the first MaxObjects of the instances.
	objects []kube.ID
	count   int
	// files holds the instances that were read from files, and locations says where those are written.
	files     []*kube.Object
	locations []kube.Location
	// anyWrite is the number of instances for which the server would reject every write.
	anyWrite int
	// notes is the set of the violations' notes.
	notes map[string]bool
	// statusWrite is true if the status of some instance cannot be written while the error stays.
	statusWrite bool
	// places names the first few instances, each with the exact path of its violation.
	places []string
	// at is the exact path in the first instance.
	at string
	// scattered is true if some instance has the violation at a path other than at.
	scattered bool
}

func newViolationSet(kind schema.GroupKind) *violationSet {
	return &violationSet{
		kind: kind, distinct: map[violation]*violation{}, byInstance: map[types.NamespacedName][]*violation{},
	}
}

// add records the violations of one instance. It is safe for concurrent use.
func (s *violationSet) add(o *kube.Object, violations []violation) {
	if len(violations) == 0 {
		return
	}
	slices.SortFunc(violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.note, b.note))
	})
	name := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
	// If many items of a list have the same violation, only the first is recorded.
	known := map[violation]bool{}
	anywhere := func(v violation) violation {
		v.at = ""
		return v
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, v := range s.byInstance[name] {
		known[anywhere(*v)] = true
	}
	for _, v := range violations {
		if s.locations[o] != nil {
			v.file = o
		}
		if known[anywhere(v)] {
			continue
		}
		known[anywhere(v)] = true
		if s.distinct[v] == nil {
			s.distinct[v] = new(v)
		}
		s.byInstance[name] = append(s.byInstance[name], s.distinct[v])
	}
}

// close groups the violations by cause. The order does not depend on the order in which instances were added.
func (s *violationSet) close() {
	s.foldFamilies()
	s.names = slices.SortedFunc(maps.Keys(s.byInstance), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	groups := map[cause]*group{}
	for _, name := range s.names {
		stuck := map[cause]bool{}
		for _, v := range s.byInstance[name] {
			if groups[v.cause] == nil {
				groups[v.cause] = &group{cause: v.cause, notes: map[string]bool{}}
			}
			g := groups[v.cause]
			g.notes[v.note] = true
			if v.file != nil {
				g.files = append(g.files, v.file)
			}
			g.statusWrite = g.statusWrite || v.statusWrite
			wasStuck, again := stuck[v.cause]
			if !again {
				g.include(s.id(name), v.at)
			}
			if v.anyWrite && !wasStuck {
				g.anyWrite++
			}
			stuck[v.cause] = wasStuck || v.anyWrite
		}
	}
	for _, g := range groups {
		g.locations = locate(s.locations, g.files)
	}
	s.groups = slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.check, b.check), cmp.Compare(a.field, b.field), cmp.Compare(a.variant, b.variant))
	})
}

// foldFamilies gives the keys of one map a single finding, instead of one each, if more than maxDetails of them are
// affected. It replaces the field of their violations with the map's path followed by "*".
func (s *violationSet) foldFamilies() {
	members := map[string]map[string]bool{}
	for v := range s.distinct {
		if members[v.family] == nil {
			members[v.family] = map[string]bool{}
		}
		members[v.family][v.field] = true
	}
	for _, v := range s.distinct {
		if v.family != "" && len(members[v.family]) > maxDetails {
			v.field = v.family
		}
	}
}

func (s *violationSet) id(name types.NamespacedName) kube.ID {
	return kube.ID{Group: s.kind.Group, Kind: s.kind.Kind, Namespace: name.Namespace, Name: name.Name}
}

// affected returns every instance that loses a value or becomes invalid.
func (s *violationSet) affected() []kube.ID {
	var ids []kube.ID
	for _, name := range s.names {
		if slices.ContainsFunc(s.byInstance[name], func(v *violation) bool {
			return v.severity == Block && (v.check == DataLoss || v.check == InvalidInstance)
		}) {
			ids = append(ids, s.id(name))
		}
	}
	return ids
}

// of returns the groups that belong to one check.
func (s *violationSet) of(check Name) []*group {
	return slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return g.check != check })
}

// include adds an instance to the group. at is the exact path of its violation.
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

// finding returns the group as a finding. The caller fills in Message and Fix.
func (g *group) finding(of *crd.Definition) Finding {
	about := slices.DeleteFunc([]string{of.Name(), g.field, slug(g.variant)}, func(part string) bool { return part == "" })
	return Finding{
		ID: NewID(g.check, about...), Check: g.check, Severity: g.severity, Path: g.field,
		Count: g.count, Objects: g.objects, Locations: g.locations, Details: g.details(),
	}
}

// details returns the lines that say where the violations are. If all instances have the same path, it is given once.
func (g *group) details() []string {
	if len(g.places) > 1 && !g.scattered {
		return []string{"at " + g.at}
	}
	return g.places
}

// slug turns words into a part of an ID, which users must be able to type as the value of a flag.
func slug(words string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(words), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.'
	}), "-")
}
