package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

const (
	// lineWidth is the greatest length at which a field's path and both its values share one line.
	lineWidth = 108
	// maxLines limits the added or removed lines shown for one multi-line value.
	maxLines = 12
	// briefLines replaces maxLines in a plan that must be brief.
	briefLines = 2
)

// DiffLine is one line of the difference that is shown under a change.
type DiffLine struct {
	// Sign is "+", "-", "~" or a space.
	Sign string
	// Text has already passed through text.Printable.
	Text string
}

// differenceKind says what a difference is about. An object's differences are shown in this order.
type differenceKind int

const (
	imageDifference differenceKind = iota
	gainDifference
	lossDifference
	fieldDifference
	// imageReferenceDifference is an image in a variable or an argument. Operators have dozens, which change together.
	imageReferenceDifference
	schemaDifference
	metadataDifference
)

// difference is one thing that changes in an object: a field, a permission or a part of a schema.
type difference struct {
	kind differenceKind
	// key is equal for the same difference in different objects.
	key string
	// container is the path of the container that the field is in, if any.
	container string
	// name is the key of a label or an annotation.
	name  string
	lines []DiffLine
}

var (
	// metadataPath matches the path of labels or annotations of an object or its pod template, and captures the key.
	metadataPath = regexp.MustCompile(`^(?:spec\.(?:\w+\.)*)?metadata\.(labels|annotations)(?:\.(.+)|\["(.+)"\])?$`)
	// imageReference matches an image with a registry and a tag or digest, also as the value of a flag. It captures
	// what comes before the tag or digest, and the rest.
	imageReference = regexp.MustCompile(`^((?:--[\w.-]+[= ])?[\w.-]+(?::\d+)?(?:/[\w.-]+)+)([:@][\w.:@-]+)$`)
	// imageDigest matches a digest, and captures enough of it to tell images apart.
	imageDigest = regexp.MustCompile(`(sha256:[0-9a-f]{12})[0-9a-f]{52}`)
)

// differences returns what changes in an object, the most important first.
func (b *viewBuilder) differences(c *plan.Change) []difference {
	all := slices.Concat(b.createdImages(c), b.permissionDifferences(c))
	for _, field := range c.Fields {
		if c.Permissions != nil && !b.full && strings.HasPrefix(field.Path, "rules") {
			continue // The permissions say what the rules mean.
		}
		all = append(all, b.fieldDifference(c.Object, field))
	}
	for _, change := range c.Schema {
		lines := []DiffLine{{"~", b.clip(text.Printable(change), valueWidth)}}
		all = append(all, difference{kind: schemaDifference, key: change, lines: lines})
	}
	slices.SortStableFunc(all, func(a, b difference) int { return int(a.kind - b.kind) })
	return all
}

// createdImages returns the images of a workload that is created, because it has no fields to compare.
func (b *viewBuilder) createdImages(c *plan.Change) []difference {
	if c.Action != plan.Create || len(c.Fields) > 0 || c.Result.Merged == nil || !c.Object.Type().IsWorkload() {
		return nil
	}
	image := func(container map[string]any) string { return kube.Field[string](container, "image") }
	return mapped(distinct(mapped(kube.Containers(c.Result.Merged), image)), func(image string) difference {
		return difference{kind: imageDifference, lines: b.fieldLines(plan.Field{Path: "image", To: image})}
	})
}

// permissionDifferences returns what a role gains and loses. A long list of resources takes several lines.
func (b *viewBuilder) permissionDifferences(c *plan.Change) []difference {
	if c.Permissions == nil {
		return nil
	}
	var all []difference
	add := func(kind differenceKind, sign, line string) {
		lines := []DiffLine{{sign, text.Printable(line)}}
		all = append(all, difference{kind: kind, key: line, lines: lines})
	}
	addAll := func(kind differenceKind, sign, verb string, permissions []plan.Permission) {
		for _, p := range permissions {
			start, end := fmt.Sprintf("%s %s on ", verb, strings.Join(p.Verbs, ", ")), ""
			if p.Sensitive {
				end = " (sensitive)"
			}
			for _, resources := range wrapped(p.Resources, lineWidth-len(start)-len(end)) {
				add(kind, sign, start+resources+end)
			}
		}
	}
	addAll(gainDifference, "+", "gains", c.Permissions.Gained)
	addAll(lossDifference, "-", "loses", c.Permissions.Lost)
	if len(all) == 0 {
		add(fieldDifference, "~", "the rules are written differently, and allow the same")
	}
	return all
}

func (b *viewBuilder) fieldDifference(object kube.ID, field plan.Field) difference {
	d := difference{kind: fieldDifference, key: fmt.Sprintf("%q %q %q", field.Path, flow(field.From), flow(field.To))}
	metadata := metadataPath.FindStringSubmatch(field.Path)
	d.container, field.Path = splitAtContainer(field.Path)
	switch {
	case metadata != nil:
		d.kind, d.name = metadataDifference, metadata[2]+metadata[3]
		if d.name == "" {
			d.name = "all " + metadata[1]
		}
	case d.container != "" && field.Path == "image":
		d.kind = imageDifference
	case isWholeContainer(object, field.Path):
		d.kind, field.From, field.To = imageDifference, b.onlyImages(field.From), b.onlyImages(field.To)
	case d.container != "" && imageReference.MatchString(spell(field.Path, field.To)):
		d.kind = imageReferenceDifference
	}
	d.lines = b.fieldLines(field)
	return d
}

// isWholeContainer reports whether a path leads to a container that is added or removed, and so to another image.
func isWholeContainer(object kube.ID, path string) bool {
	last := path[strings.LastIndex(path, ".")+1:]
	return object.Type().IsWorkload() &&
		(strings.Contains(last, "ontainers[name=") || strings.HasSuffix(last, "ontainers"))
}

// onlyImages reduces a container, or a list of them, to the image if it is too long to be shown whole.
func (b *viewBuilder) onlyImages(v any) any {
	if b.full || len(flow(v)) <= listWidth {
		return v
	}
	b.omitted = true
	switch v := v.(type) {
	case []any:
		return mapped(v, b.onlyImages)
	case map[string]any:
		return "image " + flow(v["image"])
	}
	return v
}

// splitAtContainer splits a field's path after the container that it passes through, and returns an empty container if
// there is none. The search omits the first letter so that it also matches initContainers.
func splitAtContainer(path string) (container, rest string) {
	if start := strings.Index(path, "ontainers[name="); start >= 0 {
		if name, rest, found := strings.Cut(path[start:], "]."); found {
			return path[:start] + name + "]", rest
		}
	}
	return "", path
}

// differenceLines returns the lines for all images and for the first few other differences, and counts the rest. A
// container is named once, with its fields indented below it.
func (b *viewBuilder) differenceLines(all []difference, most int) []DiffLine {
	shown := b.summarizeMetadata(all)
	for _, d := range shown {
		if d.kind == imageDifference {
			most++
		}
	}
	var rest []DiffLine
	if more := len(shown) - most; more > 1 {
		b.omitted = true
		rest = []DiffLine{{" ", "and " + countDifferences(shown[most:], "more ")}}
		shown = shown[:most]
	}
	var lines []DiffLine
	for _, same := range groupBy(shown, func(d difference) string {
		return fmt.Sprint(d.container, d.kind == metadataDifference)
	}) {
		indent := ""
		if container := same[0].container; container != "" {
			indent, lines = "  ", append(lines, DiffLine{"~", text.Printable(container) + ":"})
		}
		for _, d := range same {
			for _, line := range d.lines {
				lines = append(lines, DiffLine{line.Sign, indent + line.Text})
			}
		}
	}
	return append(lines, rest...)
}

// countDifferences counts differences by kind, as in "2 fields, 14 image references". The prefix precedes each noun.
func countDifferences(all []difference, prefix string) string {
	nouns := map[differenceKind]string{
		imageDifference: "image", gainDifference: "gained permission", lossDifference: "lost permission",
		fieldDifference: "field", imageReferenceDifference: "image reference", schemaDifference: "schema change",
		metadataDifference: "field",
	}
	noun := func(d difference) string { return prefix + nouns[d.kind] }
	count := func(same []difference) string { return text.Count(len(same), noun(same[0])) }
	return strings.Join(mapped(groupBy(all, noun), count), ", ")
}

// summarizeMetadata replaces the labels and annotations with one line that names them, if the plan must be brief.
func (b *viewBuilder) summarizeMetadata(all []difference) []difference {
	first := slices.IndexFunc(all, func(d difference) bool { return d.kind == metadataDifference })
	if !b.brief || first < 0 || first == len(all)-1 && len(all[first].lines) == 1 {
		return all
	}
	b.omitted = true
	names := b.list(mapped(all[first:], func(d difference) string { return d.name }), listWidth)
	lines := []DiffLine{{"~", "labels and annotations: " + text.Printable(names)}}
	return append(slices.Clone(all[:first]), difference{kind: metadataDifference, lines: lines})
}

// fieldLines returns the lines that show one field's old and new value.
func (b *viewBuilder) fieldLines(f plan.Field) []DiffLine {
	path := b.clip(text.Printable(f.Path), valueWidth)
	before, _ := f.From.(string)
	after, _ := f.To.(string)
	if strings.Contains(before, "\n") && strings.Contains(after, "\n") {
		return slices.Concat(
			[]DiffLine{{"~", path + ":"}}, b.linesOnlyIn(before, after, "-"), b.linesOnlyIn(after, before, "+"))
	}
	from, to := b.valueAt(f.Path, f.From), b.valueAt(f.Path, f.To)
	alone := func(sign, shown string) []DiffLine {
		// The path of an RBAC rule or a flag already contains its value.
		if strings.HasPrefix(path, "rules[") || path == "args["+shown+"]" {
			return []DiffLine{{sign, path}}
		}
		if len(path)+len(shown) > valueWidth && len(path) > listWidth/2 {
			return []DiffLine{{sign, path + ":"}, {sign, "  " + shown}}
		}
		return []DiffLine{{sign, path + ": " + shown}}
	}
	if tag := newTag(f); b.brief && tag != "" {
		return []DiffLine{{"~", path + ": " + from + " → " + b.value(tag)}}
	}
	switch {
	case f.From == nil:
		return alone("+", to)
	case f.To == nil:
		return alone("-", from)
	case len(path)+len(from)+len(to) <= lineWidth:
		return []DiffLine{{"~", path + ": " + from + " → " + to}}
	}
	return []DiffLine{{"~", path + ":"}, {"-", "  " + from}, {"+", "  " + to}}
}

// newTag returns the new tag or digest if a field holds an image that stays in its repository, and otherwise "".
func newTag(f plan.Field) string {
	old := imageReference.FindStringSubmatch(spell(f.Path, f.From))
	next := imageReference.FindStringSubmatch(spell(f.Path, f.To))
	if old == nil || next == nil || old[1] != next[1] {
		return ""
	}
	return next[2][1:]
}

// linesOnlyIn returns the first of the lines that s has and other lacks, and a count of the rest.
func (b *viewBuilder) linesOnlyIn(s, other, sign string) []DiffLine {
	known := map[string]bool{}
	for line := range strings.SplitSeq(other, "\n") {
		known[line] = true
	}
	var lines []DiffLine
	for line := range strings.SplitSeq(s, "\n") {
		if !known[line] {
			lines = append(lines, DiffLine{sign, "  " + b.value(line)})
		}
	}
	most := maxLines
	if b.brief {
		most = briefLines
	}
	if more := len(lines) - most; more > 1 && !b.full {
		b.omitted = true
		lines = append(lines[:most], DiffLine{sign, "  and " + text.Count(more, "more line")})
	}
	return lines
}
