package manifest

import (
	"fmt"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// IsKustomization reports whether a file has one of the names that kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// kustomize builds dir as kubectl kustomize does by default, without plugins or Helm.
func kustomize(dir string) ([]File, error) {
	file, err := Kustomize(filesys.MakeFsOnDisk(), dir, krusty.MakeDefaultOptions())
	return []File{file}, err
}

// Kustomize builds the kustomization in dir. It limits the size of the input, refuses anything remote, and keeps the
// values of Secrets out of its errors. Kustomize has global state, so two builds must not run at once.
//
// Kustomize writes its warnings about deprecated fields to standard error. Converting those fields first would change
// the objects: patchesJson6902 runs later than patches, and vars has no equivalent.
func Kustomize(files filesys.FileSystem, dir string, options *krusty.Options) (File, error) {
	disk := &guardedDisk{FileSystem: files, budget: NewBudget(MaxSize)}
	data, err := build(disk, dir, options)
	switch {
	case disk.refused != nil:
		return File{}, disk.refused
	case err == nil:
		return File{Name: dir + kustomizedSuffix, Data: data}, nil
	case disk.unparsable != nil:
		return File{}, disk.unparsable
	}
	return File{}, fmt.Errorf("%s: kustomize: %s", dir, disk.secrets.Hide(withoutQuotations(err.Error())))
}

func build(disk filesys.FileSystem, dir string, options *krusty.Options) (data []byte, err error) {
	defer func() { // Some bad input, such as a name with a comma, makes kustomize panic.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it crashed: %v; check the objects' names and the patches", cause)
		}
	}()
	resources, err := krusty.MakeKustomizer(options).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() { // JSON is much quicker than YAML to write and to read again.
		object, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		data = append(append(data, object...), '\n')
	}
	return data, nil
}
