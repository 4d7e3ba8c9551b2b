package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Mirrors maps an image registry, or a path within one, to the mirror that images are pulled from instead.
type Mirrors map[string]string

// Add sets the mirror of a registry. It reports whether both are written as HOST or HOST/PATH, and otherwise adds
// nothing.
func (m Mirrors) Add(old, mirror string) bool {
	old, mirror = strings.TrimSuffix(old, "/"), strings.TrimSuffix(mirror, "/")
	both := old + mirror
	if old == "" || mirror == "" || strings.ContainsAny(both, "=, ") || strings.Contains(both, "://") {
		return false
	}
	m[old] = mirror
	return true
}

// With returns the union of m and more, in which more takes precedence. Mapping a registry to itself removes its
// mirror.
func (m Mirrors) With(more Mirrors) Mirrors {
	all := Mirrors{}
	maps.Copy(all, m)
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(old, mirror string) bool { return old == mirror })
	return all
}

// Rewrite returns the objects with their image references pointing at the mirrors. It looks in fields whose name ends
// in "image" and in containers' commands, arguments and environment values. The input is not changed.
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
			if mirrored := m.Image(v); mirrored != v {
				return mirrored
			}
		}
		if mayHoldImages(field) {
			return m.text(v)
		}
	}
	return value
}

// Image returns the name under which an image is pulled. A short name such as nginx counts as one of Docker Hub's.
func (m Mirrors) Image(image string) string {
	if mirrored := m.reference(onDockerHub(image)); mirrored != onDockerHub(image) {
		return mirrored
	}
	return m.reference(image)
}

// text rewrites every image reference within a string such as --images=a,b.
func (m Mirrors) text(text string) string {
	var out strings.Builder
	for {
		end := strings.IndexAny(text, separators)
		if end < 0 {
			return out.String() + m.reference(text)
		}
		out.WriteString(m.reference(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}

// reference rewrites one image reference using the longest matching prefix. An image that is already on the mirror is
// left unchanged.
func (m Mirrors) reference(image string) string {
	if rest, found := strings.CutPrefix(image, imageScheme); found {
		return imageScheme + m.reference(rest)
	}
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, old := range slices.SortedFunc(maps.Keys(m), longestFirst) {
		if under(image, old) && (!under(image, m[old]) || under(old, m[old])) {
			return m[old] + image[len(old):]
		}
	}
	return image
}

// under reports whether prefix is the image's registry, a leading part of its path, or its whole repository.
func under(image, prefix string) bool {
	rest, found := strings.CutPrefix(image, prefix)
	repository := strings.Contains(prefix, "/")
	return found && (strings.HasPrefix(rest, "/") || repository && (rest == "" || rest[0] == ':' || rest[0] == '@'))
}

// onDockerHub expands a short image name such as nginx to docker.io/library/nginx.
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
