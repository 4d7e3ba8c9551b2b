package manifest

import (
	"fmt"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// kustomize builds dir as kubectl kustomize does by default, without plugins or Helm.
func kustomize(dir string) ([]File, error) {
	disk := &guardedDisk{FileSystem: filesys.MakeFsOnDisk(), budget: NewBudget(MaxSize)}
	data, err := build(disk, dir)
	switch {
	case disk.refused != nil:
		return nil, disk.refused
	case err == nil:
		return []File{{Name: dir + kustomizedSuffix, Data: data}}, nil
	case disk.unparsable != nil:
		return nil, disk.unparsable
	}
	return nil, fmt.Errorf("%s: kustomize: %s", dir, disk.secrets.Hide(withoutQuotations(err.Error())))
}

func build(disk filesys.FileSystem, dir string) (data []byte, err error) {
	defer func() { // Some bad input, such as a name with a comma, makes kustomize panic.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it crashed: %v; check the objects' names and the patches", cause)
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
