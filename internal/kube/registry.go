package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Mirrors maps a registry, or a path in one, to the one that images are pulled from instead.
type Mirrors map[string]string

// With returns the mirrors with more on top. Mapping a registry to itself forgets it.
func (m Mirrors) With(more Mirrors) Mirrors {
	all := Mirrors{}
	maps.Copy(all, m)
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(old, mirror string) bool { return old == mirror })
	return all
}

// Rewrite returns the objects with their image references on the mirrors: in fields named
// for an image, and in containers' flags and variables.
func (m Mirrors) Rewrite(objects []*Object) []*Object {
	if len(m) == 0 {
		return objects
	}
	rewritten := slices.Clone(objects)
	for i, o := range rewritten {
		if t := TypeOf(o); t != CRD && t != Secret {
			rewritten[i] = o.DeepCopy()
			m.rewrite("", rewritten[i].Object)
		}
	}
	return rewritten
}

func (m Mirrors) rewrite(field string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			v[name] = m.rewrite(name, child)
		}
	case []any:
		for i, child := range v {
			v[i] = m.rewrite(field, child)
		}
	case string:
		if field == "image" {
			if mirrored := m.reference(onDockerHub(v)); mirrored != onDockerHub(v) {
				return mirrored
			}
		}
		if field == "args" || field == "command" || field == "value" || strings.HasSuffix(strings.ToLower(field), "image") {
			return m.text(v)
		}
	}
	return value
}

// text rewrites each reference in something like --images=a,b.
func (m Mirrors) text(text string) string {
	var out strings.Builder
	for {
		end := strings.IndexAny(text, "=, \t\n\"'")
		if end < 0 {
			return out.String() + m.reference(text)
		}
		out.WriteString(m.reference(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}

// reference uses the longest match, and leaves alone what is on the mirror already.
func (m Mirrors) reference(image string) string {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, old := range slices.SortedFunc(maps.Keys(m), longestFirst) {
		if under(image, old) && (!under(image, m[old]) || under(old, m[old])) {
			return m[old] + image[len(old):]
		}
	}
	return image
}

func under(image, prefix string) bool {
	rest, found := strings.CutPrefix(image, prefix)
	repository := strings.Contains(prefix, "/")
	return found && (strings.HasPrefix(rest, "/") || repository && (rest == "" || rest[0] == ':' || rest[0] == '@'))
}

// onDockerHub spells out the registry that a short name implies.
func onDockerHub(image string) string {
	host, _, nested := strings.Cut(image, "/")
	switch {
	case image == "":
		return image
	case !nested:
		return "docker.io/library/" + image
	case !strings.ContainsAny(host, ".:") && host != "localhost":
		return "docker.io/" + image
	}
	return image
}
