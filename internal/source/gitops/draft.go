package gitops

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
)

// maxUnitSize limits the files that one unit reads, counting each once.
const maxUnitSize = 4 * manifest.MaxSize

// draft is a unit while it is being worked out. Everything that the unit depends on is read through the draft, which
// records it for the digest. The work goes on after a fault where it can, so that the digest covers the other inputs.
type draft struct {
	*discovery
	unit *Unit

	// forced is true once waiting can no longer bring a missing object.
	forced bool
	// waitsFor is an object that the unit refers to, and that no unit has deployed so far.
	waitsFor *reference

	// sums holds the SHA-256 of each file that was read, or why it could not be read.
	sums    map[string]string
	size    int
	secrets []string

	limit *timeLimit

	// deferred are the inputs that are downloaded when the unit is rendered.
	deferred []download

	// produce gives the unit's objects.
	produce producer
	// declaresUnits is true if produce is cheap, or is likely to give other units or what they refer to.
	declaresUnits bool
}

// reference is one unit's need for an object of another.
type reference struct {
	key indexKey
	// essential is true if the unit has no objects without it.
	essential bool
}

func (d *draft) fail(err error) { d.unit.Err = cmp.Or(d.unit.Err, err) }

func (d *draft) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.unit.Warnings, warning) {
		d.unit.Warnings = append(d.unit.Warnings, warning)
	}
}

// use records an object as an input of the unit.
func (d *draft) use(e entry) {
	d.unit.inputs = append(d.unit.inputs, e)
	d.secrets = append(d.secrets, e.secrets...)
	d.warnOfUnknown(e)
}

func (d *draft) warnOfUnknown(e entry) {
	if len(e.unknown) > 0 {
		d.warn("%s uses variables whose values are not known: %s.", kube.IDOf(e.object),
			text.First(e.unknown, 5))
	}
}

// deployed returns an object that is known to be deployed to the cluster in which the unit is declared.
func (d *draft) deployed(id kube.ID) (entry, bool) {
	e, found := d.index[indexKey{d.unit.ID.Cluster, id}]
	return e, found
}

// lookup makes a deployed object an input of the unit. If there is none yet, the caller must check waiting.
func (d *draft) lookup(id kube.ID, essential bool) (*kube.Object, bool) {
	e, found := d.deployed(id)
	if found {
		d.use(e)
	} else if d.waitsFor == nil || essential && !d.waitsFor.essential {
		d.waitsFor = &reference{key: indexKey{d.unit.ID.Cluster, id}, essential: essential}
	}
	return e.object, found
}

// waiting reports whether the draft should be dropped, and made again when more objects are known.
func (d *draft) waiting() bool { return d.waitsFor != nil && !d.forced }

func (d *draft) read(source *files, name string) (content, error) {
	file, err := source.read(name)
	label := source.label(name)
	if _, known := d.sums[label]; !known {
		d.size += len(file.data)
		if at := source.position(name, 0); at.File != "" && err == nil {
			d.unit.files = append(d.unit.files, at.File)
		}
	}
	d.sums[label] = fmt.Sprint(file.sum, err, unseenVersion(err))
	if d.size > maxUnitSize {
		return content{}, source.fault(name, manifest.TooLargeError{Limit: maxUnitSize})
	}
	return file, err
}

// isOwn reports whether a URL is that of the repository under review.
func (d *draft) isOwn(address string) bool { return slices.Contains(d.remotes, repositoryKey(address)) }

// pinnedRevision matches the revisions that do not move when a pull request is merged.
var pinnedRevision = lazyRegexp(`^(refs/tags/.*|[0-9a-f]{7,64}|[v^~<>= ]*\d+\.[\dx*].*)$`)

// gitSource returns the tree under review if the URL is its own, and otherwise downloads the repository.
func (d *draft) gitSource(address, revision string) (*files, error) {
	if !d.isOwn(address) {
		return d.downloads.git(d.ctx, address, revision)
	}
	return d.ownSource(revision), nil
}

// ownSource returns the tree under review, and notes if it stands in for a revision that the change does not move.
func (d *draft) ownSource(revision string) *files {
	if pinnedRevision().MatchString(revision) && !slices.Contains(d.unit.Pins, revision) {
		d.unit.Pins = append(d.unit.Pins, revision)
		d.warn("The source is this repository at %s, but the files under review were used in its place.", revision)
	}
	return d.tree
}

// patternMarks start a variable, a template's action or a wildcard.
const patternMarks = "{$*?["

// fixedFolder returns the folder that holds everything that a pattern or template can name.
func fixedFolder(pattern string) string {
	if i := strings.IndexAny(pattern, patternMarks); i >= 0 {
		pattern = pattern[:i] + "x"
	}
	return path.Dir(pattern)
}

// pathLine finds the paths, charts and files of values that the text of a declaration names.
var pathLine = lazyRegexp(`(?:\bfrom"?: *["']?@[\w-]+/|\bpath"?: *["']?|\bchart"?: *["']?\./|- +["']?(?:\$\w+)?/)` +
	`((?:\{\{ *|[\w.$*])[^\s"',]*)`)

// suspect adds to the digest the files that a unit would probably read if it could be expanded: those below a path of
// the tree under review, and those that kustomizations and declarations among them lead to. A change to one of them
// then counts as a change of the unit.
func (d *draft) suspect(name string) {
	if strings.ContainsAny(name, patternMarks) {
		name = fixedFolder(name)
	}
	name = fromRoot(name)
	if _, done := d.sums["suspect "+name]; done {
		return
	}
	d.sums["suspect "+name] = ""
	names := []string{name}
	if found, err := d.tree.stat(name); err != nil {
		d.sums["suspect "+name] = unseenVersion(err)
		return
	} else if found.isDir {
		names = d.suspectFolder(name)
	}
	for _, name := range names {
		if strings.HasSuffix(name, ".md") {
			continue
		}
		file, err := d.tree.read(name)
		d.sums[name] = file.sum + unseenVersion(err)
		d.unit.files = append(d.unit.files, name)
		d.suspectReferences(name, file.data)
	}
}

// suspectFolder returns the files below a folder, and adds the versions of its missing submodules to the digest.
func (d *draft) suspectFolder(dir string) []string {
	names, err := d.tree.walk(dir, func(name string, isLink bool) bool {
		target, _ := d.tree.folder(name) // The walk has found it.
		if _, err := d.tree.list(target); err != nil {
			d.sums[name] = unseenVersion(err)
			return false
		}
		return !isLink
	})
	d.sums["suspect "+dir] = unseenVersion(err)
	return names // The files before a fault are all that can be had.
}

func (d *draft) suspectReferences(name string, data []byte) {
	if manifest.IsKustomization(name) || path.Base(name) == "Chart.yaml" {
		documents, _ := parseDocuments(name, data) // A file that does not parse leads nowhere.
		eachString(documents, "", func(_, value string) {
			if value = strings.TrimPrefix(value, "file://"); strings.HasPrefix(value, "../") {
				d.suspect(path.Join(path.Dir(name), value))
			}
		})
	}
	if containsAny(data, "sourceRef", "repoURL", "@artifact") {
		d.suspectPaths(data)
	}
}

// suspectPaths suspects what a declaration names. It passes over the root, which is the usual path of another
// repository, and over the path parameter of a git generator, whose own pattern says more.
func (d *draft) suspectPaths(declaration []byte) {
	for _, match := range pathLine().FindAllSubmatch(declaration, -1) {
		name := strings.ReplaceAll(string(match[1]), " ", "")
		if fromRoot(name) != "." && !strings.HasPrefix(name, "{{path") && !strings.HasPrefix(name, "{{.path") {
			d.suspect(name)
		}
	}
}

// digest hashes what the draft has recorded. If the unit has failed, it first adds what the unit would have read.
func (d *draft) digest() string {
	if d.unit.Err != nil {
		for _, name := range slices.Clone(d.unit.files) {
			file, _ := d.tree.read(name) // It has been read before.
			d.suspectReferences(name, file.data)
		}
		for _, e := range d.unit.inputs {
			if kube.IDOf(e.object).Group != "" { // ConfigMaps and Secrets name no files.
				d.suspectPaths([]byte(asYAML(e.object.Object["spec"])))
			}
		}
	}
	inputs := []any{d.sums, d.unit.Settings, d.unit.Warnings, d.unit.Err == nil, unseenVersion(d.unit.Err)}
	for _, e := range d.unit.inputs {
		digest, _ := d.digests.Get(e.object, func() (string, error) { return digestOf(e.object.Object), nil })
		inputs = append(inputs, digest)
	}
	return digestOf(inputs...)
}
