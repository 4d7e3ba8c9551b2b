package gitops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// maxNesting limits how deep kustomizations, units, generators and the dependencies of charts may nest.
const maxNesting = 32

// ownMount is the folder of a snapshot that holds the source being built. Remote bases get folders beside it.
const ownMount = "/source"

// snapshot holds everything that one kustomize build may read. Kustomize sees nothing else, so it can reach neither the
// disk nor the network, and two snapshots with the same content give the same objects.
type snapshot struct {
	draft  *draft
	mounts map[string]string
	files  map[string]placedFile
	layers map[string]*layer
	// err is the first fault. Collecting goes on after one, so that the unit's digest still covers the other files.
	err error
}

// layer is one kustomization in a snapshot.
type layer struct {
	dir           string
	kustomization *types.Kustomization
	// at is the kustomization's file, if it has one in the tree under review.
	at Position
	// resources are the paths in the snapshot of the files and layers that the kustomization lists.
	resources []string
	// size counts the files that a build reads, with repeats. It is zero while the layer is being collected.
	size int
}

// kustomizationFile returns the name of the kustomization in dir, or "" if there is none.
func (f *files) kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if f.hasFile(path.Join(dir, name)) {
			return path.Join(dir, name)
		}
	}
	return ""
}

// kustomization reads a kustomization file. Flux ignores unknown fields in the top one, and kustomize in none.
func (d *draft) kustomization(source *files, name string, strict bool) (*types.Kustomization, error) {
	file, err := d.read(source, name)
	if err != nil {
		return nil, err
	}
	documents, err := parseDocuments(source.label(name), file.data)
	if err != nil {
		return nil, err
	}
	k := &types.Kustomization{}
	switch {
	case len(documents) == 0 && strict:
		return nil, fmt.Errorf("%s is empty; list its resources", source.label(name))
	case len(documents) == 0:
	case strict:
		err = k.Unmarshal(toJSON(documents[0]))
	default:
		err = yaml.Unmarshal(toJSON(documents[0]), k)
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "=") // A misplaced literal of a Secret is reported as a field.
		return nil, fmt.Errorf("%s: %s", source.label(name), reason)
	}
	k.FixKustomization()
	return k, nil
}

func parseDocuments(name string, data []byte) ([]any, error) {
	var values []any
	for document, err := range manifest.Documents(name, bytes.NewReader(data)) {
		if err != nil {
			return nil, err
		}
		value, err := document.Value()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (d *draft) newSnapshot(source *files) *snapshot {
	return &snapshot{
		draft: d, mounts: map[string]string{source.origin: ownMount},
		files: map[string]placedFile{}, layers: map[string]*layer{},
	}
}

func (s *snapshot) fail(err error) { s.err = cmp.Or(s.err, err) }

// pathOf returns the path in the snapshot of a file or folder of a source.
func (s *snapshot) pathOf(source *files, name string) string {
	if s.mounts[source.origin] == "" {
		s.mounts[source.origin] = "/remote-" + strconv.Itoa(len(s.mounts))
	}
	return path.Join(s.mounts[source.origin], name)
}

// addLayer collects a kustomization with all that it names. It rewrites the kustomization to name only what is in the
// snapshot.
func (s *snapshot) addLayer(source *files, dir string, k *types.Kustomization, depth int) *layer {
	l := &layer{dir: s.pathOf(source, dir), kustomization: k}
	if name := source.kustomizationFile(dir); name != "" {
		l.at = source.position(name, 1)
	}
	s.layers[l.dir] = l
	size := 1
	for _, list := range []*[]string{&k.Resources, &k.Components} {
		for i, entry := range *list {
			added, err := s.addEntry(source, dir, entry, depth)
			if err != nil {
				s.fail(err)
				continue
			}
			if size++; s.layers[added] != nil {
				size += s.layers[added].size
			}
			relative, _ := filepath.Rel(l.dir, added) // Both paths are absolute.
			(*list)[i], l.resources = "./"+filepath.ToSlash(relative), append(l.resources, added)
		}
	}
	if l.size = min(size, maxFiles); size > maxFiles {
		s.fail(source.fault(dir, errTooManyFiles))
	}
	if !onlyGathers(k) {
		s.addOtherFiles(source, dir, k)
	}
	return l
}

// addEntry collects one resource or component, and returns its path in the snapshot.
func (s *snapshot) addEntry(source *files, dir, entry string, depth int) (string, error) {
	name := path.Join(dir, entry)
	if base, isRemote := parseRemoteBase(entry); isRemote && base.isFile {
		file, err := s.draft.downloads.file(s.draft.ctx, base.url)
		added := "/download/" + sumOf([]byte(base.url)) + ".yaml"
		s.files[added] = placedFile{content: contentOf(file.Data), label: file.Name}
		return added, err
	} else if isRemote {
		var err error
		if source, err = s.draft.gitSource(base.url, base.revision); err != nil {
			return "", err
		}
		name = fromRoot(base.dir)
	} else if path.IsAbs(entry) {
		return "", source.fault(entry, errOutside)
	}
	found, err := source.stat(name)
	if err != nil || !found.isDir {
		return s.addFile(source, name)
	}
	if known := s.layers[s.pathOf(source, found.name)]; known != nil && known.size > 0 {
		return known.dir, nil
	} else if known != nil || depth >= maxNesting {
		return "", source.fault(name, errors.New("the kustomization includes itself, or is nested too deeply"))
	}
	file := source.kustomizationFile(found.name)
	if file == "" {
		return "", source.fault(name, errors.New("the folder has no kustomization.yaml; add one, or list its files"))
	}
	k, err := s.draft.kustomization(source, file, true)
	if err != nil {
		s.draft.suspect(found.name)
		return "", err
	}
	return s.addLayer(source, found.name, k, depth+1).dir, nil
}

func (s *snapshot) addFile(source *files, name string) (string, error) {
	file, err := s.draft.read(source, name)
	if err != nil {
		return "", err
	}
	added := s.pathOf(source, name)
	s.files[added] = source.placed(name, file)
	return added, nil
}

// fileField matches the fields of kustomizations and of built-in plugins, other than resources, that can name a file.
var fileField = lazyRegexp(`(?i)^(crds|configurations|patchesStrategicMerge|paths?|targetFilePath|files|envs?)$`)

// addOtherFiles collects the patches, the inputs of generators and so on. If one is missing, kustomize says so.
func (s *snapshot) addOtherFiles(source *files, dir string, k *types.Kustomization) {
	var fields any
	_ = json.Unmarshal(toJSON(k), &fields)
	configurations := []any{fields}
	for _, list := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		var inline []string
		for _, entry := range *list {
			for _, configuration := range s.builtInPlugins(source, dir, entry) {
				configurations, inline = append(configurations, configuration), append(inline, asYAML(configuration))
			}
		}
		*list = inline
	}
	eachString(configurations, "", func(key, name string) {
		if !fileField().MatchString(key) || strings.Contains(name, "\n") && !strings.EqualFold(key, "files") {
			return
		}
		if _, after, hasKey := strings.Cut(name, "="); hasKey && strings.EqualFold(key, "files") {
			name = after
		}
		if manifest.IsURL(name) {
			s.fail(source.fault(dir, fmt.Errorf("%s is remote, which only a resource may be", manifest.Name(name))))
		} else if found, err := source.stat(path.Join(dir, name)); errors.Is(err, errOutside) {
			s.fail(err)
		} else if err == nil && !found.isDir || unseenVersion(err) != "" {
			_, err := s.addFile(source, path.Join(dir, name))
			s.fail(err)
		}
	})
	if len(k.HelmCharts) > 0 {
		s.draft.suspect(dir)
		s.fail(source.fault(dir, errors.New("the kustomization has helmCharts, for which kustomize would run Helm "+
			"as a plugin; use a HelmRelease, or a Helm source of the Application")))
	}
}

// builtInPlugins returns the configurations in one entry of generators, transformers or validators. They must be
// written out, because one that a build produced could name any URL.
func (s *snapshot) builtInPlugins(source *files, dir, name string) []map[string]any {
	var entries []entry
	var err error
	if strings.Contains(name, "\n") || strings.HasPrefix(name, "{") {
		entries, err = decodeEntries(source.label(dir), []byte(name))
	} else if name, err = s.addEntry(source, dir, name, maxNesting-1); err == nil {
		if entries, err = s.gather(name); errors.Is(err, errNeedsKustomize) {
			err = source.fault(dir, errors.New("a plugin's configuration is itself built by kustomize; write it out"))
		}
	}
	s.fail(err)
	var configurations []map[string]any
	for _, e := range entries {
		if e.object.GetAPIVersion() != konfig.BuiltinPluginApiVersion {
			s.draft.suspect(dir)
			s.fail(source.fault(dir, fmt.Errorf("it needs the kustomize plugin %s, and opgrade runs no plugins",
				e.object.GetKind())))
			continue
		}
		configurations = append(configurations, e.object.Object)
	}
	return configurations
}

func asYAML(value any) string {
	data, _ := yaml.Marshal(value) // What was decoded from JSON or YAML encodes again.
	return string(data)
}
