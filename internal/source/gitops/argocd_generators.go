package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/chartutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"opgrade.dev/opgrade/internal/kube"
)

type generator struct {
	List *struct {
		Elements     []any
		ElementsYAML string
	}
	Git           *gitGenerator
	Matrix, Merge *struct {
		Generators []map[string]any
		MergeKeys  []string
	}
	Selector *metav1.LabelSelector
}

type gitGenerator struct {
	RepoURL, Revision, PathParamPrefix string
	Directories, Files                 []pathPattern
	Values                             map[string]any
}

type pathPattern struct {
	Path    string
	Exclude bool
}

// generate returns a generator's sets of parameters.
func (s *applicationSet) generate(fields map[string]any, depth int) (generated []parameters, err error) {
	var g generator
	switch err = decodeInto(fields, &g); {
	case err != nil:
	case depth > 2:
		err = errors.New("its generators are nested more deeply than Argo CD allows")
	case g.List != nil:
		generated, err = s.list(g.List.Elements, g.List.ElementsYAML)
	case g.Git != nil:
		generated, err = s.git(*g.Git)
	case g.Matrix != nil:
		generated, err = s.matrix(g.Matrix.Generators, depth)
	case g.Merge != nil:
		generated, err = s.merge(g.Merge.Generators, g.Merge.MergeKeys, depth)
	default:
		kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return key == "selector" })
		err = fmt.Errorf("its %s generator needs live data; opgrade expands list, git, matrix and merge",
			strings.Join(kinds, ", "))
	}
	if err != nil || g.Selector == nil {
		return generated, err
	}
	selector, err := metav1.LabelSelectorAsSelector(g.Selector)
	if err != nil {
		return nil, fmt.Errorf("a generator's selector: %w", err)
	}
	return slices.DeleteFunc(generated, func(p parameters) bool {
		set := labels.Set{}
		for key, value := range flatten(p) {
			set[key], _ = value.(string)
		}
		return !selector.Matches(set)
	}), nil
}

// flatten returns parameters with dotted keys, and text as every value.
func flatten(nested parameters) parameters {
	flat := parameters{}
	for _, leaf := range leavesOf(nested, nil) {
		flat[strings.Join(leaf.path, ".")] = leaf.text()
	}
	return flat
}

// parameters turns the maps among values, and the maps in the lists among them, into sets of parameters.
func (s *applicationSet) parameters(values []any) ([]parameters, error) {
	var generated []parameters
	for _, value := range values {
		switch v := value.(type) {
		case nil:
		case []any:
			more, err := s.parameters(v)
			if err != nil {
				return nil, err
			}
			generated = append(generated, more...)
		case map[string]any:
			if !s.GoTemplate {
				v = flatten(v)
			}
			generated = append(generated, v)
		default:
			return nil, errors.New("a generator's parameters must be maps")
		}
	}
	return generated, nil
}

func (s *applicationSet) list(elements []any, elementsYAML string) ([]parameters, error) {
	more, err := parseDocuments("elementsYaml", []byte(elementsYAML))
	if err != nil {
		return nil, err
	}
	return s.parameters(append(elements, more...))
}

func (s *applicationSet) git(g gitGenerator) ([]parameters, error) {
	source, err := s.draft.gitSource(g.RepoURL, g.Revision)
	if err != nil {
		return nil, err
	}
	isFile := len(g.Directories) == 0
	names, err := g.matches(source)
	if err != nil {
		return nil, err
	}
	var generated []parameters
	for _, name := range names {
		sets := []parameters{{}}
		if isFile {
			if sets, err = s.parametersIn(source, name); err != nil {
				return nil, err
			}
		}
		for _, p := range sets {
			s.addPath(p, g.PathParamPrefix, name, isFile)
			values, err := s.fill(g.Values, p)
			if err != nil {
				return nil, err
			}
			if more, _ := s.parameters([]any{parameters{"values": values}}); len(g.Values) > 0 { // A map is valid.
				maps.Copy(p, more[0])
			}
			generated = append(generated, p)
		}
	}
	return generated, nil
}

func (s *applicationSet) parametersIn(source *files, name string) ([]parameters, error) {
	file, err := s.draft.read(source, name)
	if err != nil {
		return nil, err
	}
	documents, err := parseDocuments(source.label(name), file.data)
	if err != nil || len(documents) == 0 {
		return []parameters{{}}, err
	}
	sets, err := s.parameters(documents[:1])
	return sets, about(source.label(name), err)
}

// matches returns the folders or files that the generator's patterns include and do not exclude.
func (g gitGenerator) matches(source *files) ([]string, error) {
	patterns, match := g.Directories, source.matchFolders
	if len(patterns) == 0 {
		// As in a pathspec of Git, a star in the pattern for files also matches slashes.
		patterns, match = g.Files, func(pattern string) ([]string, error) { return source.match(pattern) }
	}
	var included, excluded []string
	for _, pattern := range patterns {
		names, err := match(fromRoot(pattern.Path))
		if err != nil {
			return nil, err
		} else if pattern.Exclude {
			excluded = append(excluded, names...)
		} else {
			included = append(included, names...)
		}
	}
	included = slices.Compact(slices.Sorted(slices.Values(included)))
	return slices.DeleteFunc(included, func(name string) bool { return slices.Contains(excluded, name) }), nil
}

// matchFolders returns the folders whose names match a pattern, apart from hidden ones.
func (f *files) matchFolders(pattern string) ([]string, error) {
	var names []string
	_, err := f.walk(fixedFolder(pattern), func(name string, isLink bool) bool {
		if isLink || strings.HasPrefix(path.Base(name), ".") {
			return false
		}
		if matches, _ := path.Match(pattern, name); matches { // Argo CD also ignores a malformed pattern.
			names = append(names, name)
		}
		return strings.Count(name, "/") < strings.Count(pattern, "/")
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// addPath adds the parameters that describe a folder, or a file and its folder.
func (s *applicationSet) addPath(p parameters, prefix, name string, isFile bool) {
	fields := parameters{}
	if isFile {
		fields["filename"], fields["filenameNormalized"] = path.Base(name), normalizeName(path.Base(name))
		name = path.Dir(name)
	}
	fields["basename"], fields["basenameNormalized"] = path.Base(name), normalizeName(path.Base(name))
	segments := strings.Split(name, "/")
	if s.GoTemplate {
		if fields["path"], fields["segments"] = name, segments; prefix == "" {
			p["path"] = fields
		} else {
			p[prefix] = parameters{"path": fields}
		}
		return
	}
	key := strings.TrimPrefix(prefix+".path", ".")
	p[key] = name
	for field, value := range fields {
		p[key+"."+field] = value
	}
	for i, segment := range segments {
		p[key+"["+strconv.Itoa(i)+"]"] = segment
	}
}

// matrix combines each result of the first generator with each of the second, which may use the first's parameters.
func (s *applicationSet) matrix(generators []map[string]any, depth int) ([]parameters, error) {
	if len(generators) != 2 {
		return nil, errors.New("a matrix needs exactly two generators")
	}
	firsts, err := s.generate(generators[0], depth+1)
	if err != nil {
		return nil, err
	}
	var generated []parameters
	for _, first := range firsts {
		second, err := s.fillGenerator(generators[1], first)
		if err != nil {
			return nil, err
		}
		seconds, err := s.generate(second, depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range seconds {
			generated = append(generated, chartutil.MergeMaps(p, first))
		}
		if len(generated) > maxUnits {
			return nil, fmt.Errorf("its matrix has more than %d combinations", maxUnits)
		}
	}
	return generated, nil
}

// fillGenerator fills a generator with another's parameters. The values of a git generator are left for later, because
// they may use its own parameters.
func (s *applicationSet) fillGenerator(fields map[string]any, p parameters) (map[string]any, error) {
	values := kube.Map(fields, "git", "values")
	if values != nil {
		fields = chartutil.MergeMaps(fields, parameters{"git": parameters{"values": nil}})
	}
	value, err := s.fill(fields, p)
	filled, _ := value.(map[string]any)
	if err != nil || values == nil {
		return filled, err
	}
	for key, written := range maps.Clone(values) {
		if text, err := s.fillText(fmt.Sprint(written), p); err == nil && !strings.Contains(text, "<no value>") {
			values = chartutil.MergeMaps(values, parameters{key: text})
		}
	}
	kube.Map(filled, "git")["values"] = values
	return filled, nil
}

// merge overrides the results of the first generator with those of the others that agree with them on the keys.
func (s *applicationSet) merge(generators []map[string]any, keys []string, depth int) ([]parameters, error) {
	if len(generators) < 2 || len(keys) == 0 {
		return nil, errors.New("a merge needs mergeKeys and at least two generators")
	}
	keyOf := func(p parameters) string {
		flat, values := flatten(p), []any{}
		for _, key := range keys {
			values = append(values, flat[key])
		}
		return string(toJSON(values))
	}
	generated, err := s.generate(generators[0], depth+1)
	for _, other := range generators[1:] {
		overrides, otherErr := s.generate(other, depth+1)
		err = cmp.Or(err, otherErr)
		byKey := map[string]parameters{}
		for _, p := range overrides {
			byKey[keyOf(p)] = p
		}
		for i, p := range generated {
			generated[i] = chartutil.MergeMaps(p, byKey[keyOf(p)])
		}
	}
	return generated, err
}
