package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"opgrade.dev/opgrade/internal/source/manifest"
)

type argoKustomize struct {
	NamePrefix, NameSuffix, Namespace string
	Images, Components                []string
	IgnoreMissingComponents           bool
	Patches                           []types.Patch
	Replicas                          []struct {
		Name  string
		Count intstr.IntOrString
	}
	CommonLabels, CommonAnnotations                                        map[string]string
	LabelWithoutSelector, LabelIncludeTemplates, CommonAnnotationsEnvsubst bool
}

// kustomize builds a source's kustomization after the edits that Argo CD makes to it.
func (a application) kustomize(source applicationSource, from *files, dir string) ([]entry, error) {
	name := from.kustomizationFile(dir)
	if name == "" {
		return nil, from.fault(dir, errors.New("the source has kustomize settings, but no kustomization.yaml"))
	}
	k, err := a.kustomization(from, name, true)
	if err != nil {
		return nil, err
	}
	edits := cmp.Or(source.Kustomize, &argoKustomize{})
	k.NamePrefix, k.NameSuffix = cmp.Or(edits.NamePrefix, k.NamePrefix), cmp.Or(edits.NameSuffix, k.NameSuffix)
	k.Namespace, k.Patches = cmp.Or(edits.Namespace, k.Namespace), append(k.Patches, edits.Patches...)
	for _, image := range edits.Images {
		setImage(k, parseImage(a.expandVariables(source, image)))
	}
	for _, replicas := range edits.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == replicas.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replicas.Name, Count: int64(replicas.Count.IntValue())})
	}
	if len(edits.CommonLabels) > 0 {
		labels := types.Label{
			Pairs: map[string]string{}, IncludeSelectors: !edits.LabelWithoutSelector,
			IncludeTemplates: edits.LabelIncludeTemplates,
		}
		for key, value := range edits.CommonLabels {
			labels.Pairs[key] = a.expandVariables(source, value)
			delete(k.CommonLabels, key) //nolint:staticcheck // Users' kustomizations still have this field.
		}
		k.Labels = append(k.Labels, labels)
	}
	for key, value := range edits.CommonAnnotations {
		if k.CommonAnnotations == nil {
			k.CommonAnnotations = map[string]string{}
		}
		if k.CommonAnnotations[key] = value; edits.CommonAnnotationsEnvsubst {
			k.CommonAnnotations[key] = a.expandVariables(source, value)
		}
	}
	for _, component := range edits.Components {
		if !edits.IgnoreMissingComponents || !from.lacks(path.Join(dir, component)) {
			k.Components = append(k.Components, component)
		}
	}
	return a.build(from, dir, k)
}

// parseImage reads an argument of `kustomize edit set image`, which is [NAME=]IMAGE[:TAG][@DIGEST].
func parseImage(argument string) types.Image {
	name, replacement, renames := strings.Cut(argument, "=")
	if !renames {
		replacement = argument
	}
	var image types.Image
	replacement, image.Digest, _ = strings.Cut(replacement, "@")
	if i := strings.LastIndex(replacement, ":"); i > strings.LastIndex(replacement, "/") {
		replacement, image.NewTag = replacement[:i], replacement[i+1:]
	}
	if image.Name = replacement; renames {
		image.Name, image.NewName = name, replacement
	}
	return image
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
}

// directory reads the manifests in a folder. Like Argo CD, it passes over the files that hold no objects.
func (a application) directory(settings argoDirectory, from *files, dir string) ([]entry, error) {
	include, includeErr := glob.Compile(cmp.Or(settings.Include, "*"))
	exclude, excludeErr := glob.Compile(settings.Exclude)
	if err := cmp.Or(includeErr, excludeErr); err != nil {
		return nil, fmt.Errorf("directory.include or directory.exclude is not a pattern: %w", err)
	}
	names, err := from.walk(dir, func(_ string, isLink bool) bool { return settings.Recurse && !isLink })
	var entries []entry
	for _, name := range names {
		relative, isJsonnet := strings.TrimPrefix(name, dir+"/"), path.Ext(name) == ".jsonnet"
		if !manifest.IsManifest(name) && !isJsonnet || exclude.Match(relative) || !include.Match(relative) {
			continue
		}
		file, readErr := a.read(from, name)
		switch {
		case readErr != nil:
			err = cmp.Or(err, readErr)
		case isJsonnet:
			err = cmp.Or(err, from.fault(name, errors.New("opgrade does not evaluate Jsonnet")))
		case !containsAny(file.data, "+argocd:skip-file-rendering") && mayHoldObjects(file.data):
			more, parseErr := a.parse(from.placed(name, file), false)
			entries, err = append(entries, more...), cmp.Or(err, parseErr)
		}
	}
	return entries, err
}
