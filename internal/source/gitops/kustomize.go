package gitops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// kustomizeMutex belongs to no Expander, because the schema that it guards is a global variable of kustomize.
var kustomizeMutex sync.Mutex

const originAnnotation = "config.kubernetes.io/origin"

var errNeedsKustomize = errors.New("the kustomization does more than gather files")

// build returns the objects of a kustomization in dir, which need not be the one that the folder holds.
func (d *draft) build(source *files, dir string, k *types.Kustomization) ([]entry, error) {
	k.FixKustomization()
	s := d.newSnapshot(source)
	top := s.addLayer(source, dir, k, 0)
	if s.err != nil {
		return nil, s.err
	}
	return d.builds.Get(s.digest(top), func() ([]entry, error) {
		entries, err := s.gather(top.dir)
		if errors.Is(err, errNeedsKustomize) {
			return s.kustomize(top)
		} else if err != nil {
			return nil, err
		}
		return finishGathering(entries)
	})
}

func (s *snapshot) digest(top *layer) string {
	sums := map[string]any{}
	for name, file := range s.files {
		sums[name] = []string{file.sum, file.label}
	}
	for dir, l := range s.layers {
		sums[dir] = []any{l.kustomization, l.at}
	}
	return digestOf(top.dir, sums)
}

// onlyGathers reports whether a kustomization does no more than list resources and set their namespace.
func onlyGathers(k *types.Kustomization) bool {
	rest := *k
	rest.TypeMeta, rest.MetaData, rest.Resources, rest.Namespace = types.TypeMeta{}, nil, nil, ""
	return k.Kind == types.KustomizationKind && reflect.ValueOf(rest).IsZero()
}

// gather returns the objects of a file or layer without kustomize, whose time grows with the square of their number.
// If kustomize might give anything else, the error is errNeedsKustomize.
func (s *snapshot) gather(name string) ([]entry, error) {
	l := s.layers[name]
	if l == nil {
		return s.draft.parse(s.files[name], true)
	}
	if !onlyGathers(l.kustomization) {
		return nil, errNeedsKustomize
	}
	var entries []entry
	for _, resource := range l.resources {
		more, err := s.gather(resource)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	if namespace := l.kustomization.Namespace; namespace != "" {
		for i, e := range entries {
			switch id := kube.IDOf(e.object); {
			case id == kube.NamespaceID(namespace):
			case !kube.BuiltIn(id.Group) || id.Kind == "ConfigMap" || id.Kind == "Secret":
				entries[i].object = inNamespace(e.object, namespace)
			default: // Kustomize also changes the namespaces within bindings, webhooks and some other built-in kinds.
				return nil, errNeedsKustomize
			}
		}
	}
	return entries, nil
}

// finishGathering does what kustomize does with any objects: it refuses duplicates, and drops local configuration.
func finishGathering(entries []entry) ([]entry, error) {
	var kept []entry
	seen := map[kube.Address]entry{}
	for _, e := range entries {
		key := kube.Address{ID: kube.IDOf(e.object), Version: e.object.GetAPIVersion()}
		if first, twice := seen[key]; twice {
			return nil, fmt.Errorf("%s appears twice, in %s and in %s; remove one", key.ID,
				cmp.Or(first.at.File, "a download"), cmp.Or(e.at.File, "a download"))
		}
		seen[key] = e
		local, marked := e.object.GetAnnotations()[konfig.IgnoredByKustomizeAnnotation]
		if !marked || local == "false" {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// kustomize runs kustomize on the snapshot, and finds the place where each object is written.
func (s *snapshot) kustomize(top *layer) ([]entry, error) {
	wantsOrigins := slices.Contains(top.kustomization.BuildMetadata, types.OriginAnnotations)
	if !wantsOrigins {
		top.kustomization.BuildMetadata = append(top.kustomization.BuildMetadata, types.OriginAnnotations)
	}
	inMemory := memoryFiles{}
	for name, file := range s.files {
		if s.layers[path.Dir(name)] == nil || !manifest.IsKustomization(name) {
			inMemory[name] = file.data
		}
	}
	for dir, l := range s.layers {
		inMemory[path.Join(dir, konfig.DefaultKustomizationFileName())] = toJSON(l.kustomization)
	}
	objects, err := inMemory.kustomize(top.dir, len(top.kustomization.OpenAPI) > 0)
	entries := make([]entry, len(objects))
	for i, o := range objects {
		var origin struct{ Path, ConfiguredIn string }
		_ = yaml.Unmarshal([]byte(o.GetAnnotations()[originAnnotation]), &origin) // A patch may have removed it.
		entries[i] = entry{object: o, at: top.at}
		if l := s.layers[path.Join(top.dir, path.Dir(origin.ConfiguredIn))]; l != nil && origin.Path == "" {
			entries[i].at = l.at
		} else if file, found := s.files[path.Join(top.dir, origin.Path)]; found {
			entries[i].at = s.positionIn(file, o)
		}
		if !wantsOrigins {
			removeAnnotation(o, originAnnotation)
		}
	}
	return entries, err
}

// positionIn finds the document that an object was built from. Its name may have gained a prefix or a suffix since.
func (s *snapshot) positionIn(file placedFile, o *kube.Object) Position {
	written, _ := s.draft.parse(file, true) // Without documents, the file's first line is used.
	at, best := file.at, -1
	for _, e := range written {
		if e.object.GetKind() != o.GetKind() {
			continue
		}
		score := 0
		if strings.Contains(o.GetName(), e.object.GetName()) {
			score = 2 * len(e.object.GetName())
		}
		if e.object.GetNamespace() == o.GetNamespace() {
			score++
		}
		if score > best {
			at, best = e.at, score
		}
	}
	return at
}

func removeAnnotation(o *kube.Object, key string) {
	annotations := kube.Map(o.Object, "metadata", "annotations")
	if delete(annotations, key); len(annotations) == 0 {
		delete(kube.Map(o.Object, "metadata"), "annotations")
	}
}

// memoryFiles holds the content of files by their absolute path.
type memoryFiles map[string][]byte

func (m memoryFiles) kustomize(dir string, ownSchema bool) ([]*kube.Object, error) {
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	folders := map[string]bool{}
	for name := range m {
		for ; name != "/"; name = path.Dir(name) {
			folders[path.Dir(name)] = true
		}
	}
	kustomizeMutex.Lock()
	if ownSchema {
		_ = openapi.Schema() // As in Flux, the kustomization's schema adds to the built-in one.
	}
	built, err := manifest.Kustomize(memoryDisk{filesys.MakeFsInMemory(), m, folders}, dir, options)
	if ownSchema { // Loading the built-in schema is slow, so it is kept unless a build has changed it.
		openapi.ResetOpenAPI()
	}
	kustomizeMutex.Unlock()
	if err != nil {
		return nil, errors.New(strings.NewReplacer(ownMount+"/", "", ownMount+":", ".:").Replace(err.Error()))
	}
	built.Name = strings.TrimPrefix(built.Name, ownMount+"/")
	return manifest.DecodeFiles([]manifest.File{built})
}

// memoryDisk serves memoryFiles through the methods that kustomize reads with. The embedded file system stays empty,
// because it refuses many valid names.
type memoryDisk struct {
	filesys.FileSystem
	files   memoryFiles
	folders map[string]bool
}

func (m memoryDisk) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Join("/", filepath.ToSlash(name))
	if m.folders[name] {
		return filesys.ConfirmedDir(name), "", nil
	}
	_, err := m.Open(name)
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), err
}

func (m memoryDisk) Open(name string) (filesys.File, error) {
	data, found := m.files[path.Clean(filepath.ToSlash(name))]
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return memoryFile{bytes.NewReader(data)}, nil
}

type memoryFile struct{ io.Reader }

func (memoryFile) Close() error               { return nil }
func (memoryFile) Write([]byte) (int, error)  { return 0, errors.ErrUnsupported }
func (memoryFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
