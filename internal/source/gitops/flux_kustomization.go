package gitops

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"opgrade.dev/opgrade/internal/kube"
)

type kustomizationSpec struct {
	SourceRef      sourceReference
	Path           string
	Prune, Suspend bool
	DeletionPolicy string
	KubeConfig     kubeConfig
	CommonMetadata commonMetadata
	PostBuild      *postBuild

	TargetNamespace, NamePrefix, NameSuffix string
	Components, BuildMetadata               []string
	IgnoreMissingComponents                 bool
	patchSet
}

// patchSet is what both a Kustomization and a HelmRelease's post-renderer can ask of kustomize.
type patchSet struct {
	Patches []types.Patch
	Images  []types.Image
	// These two were removed from Flux's stable APIs.
	PatchesStrategicMerge []any
	PatchesJSON6902       []struct {
		Patch  any
		Target *types.Selector
	}
}

func (p patchSet) addTo(k *types.Kustomization) {
	for _, patch := range p.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch, Target: patch.Target})
	}
	for _, patch := range p.PatchesStrategicMerge {
		k.Patches = append(k.Patches, types.Patch{Patch: string(toJSON(patch))})
	}
	for _, patch := range p.PatchesJSON6902 {
		k.Patches = append(k.Patches, types.Patch{Patch: string(toJSON(patch.Patch)), Target: patch.Target})
	}
	for _, image := range p.Images {
		setImage(k, image)
	}
}

// setImage merges an image into the kustomization's entry of the same name.
func setImage(k *types.Kustomization, image types.Image) {
	i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name })
	if i < 0 {
		k.Images = append(k.Images, image)
		return
	}
	k.Images[i].NewName = cmp.Or(image.NewName, k.Images[i].NewName)
	if image.NewTag != "" || image.Digest != "" {
		k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
	}
}

func (d *draft) fluxKustomization() error {
	spec, err := specOf[kustomizationSpec](d.Expander, d.unit.Object)
	if err != nil {
		return err
	}
	u := d.unit
	u.Suspended, u.Prune, u.ServerSideApply = spec.Suspend, spec.Prune, true
	mirrorsPrune := spec.DeletionPolicy == "" || spec.DeletionPolicy == "MirrorPrune"
	u.Cascade = !spec.Suspend && (mirrorsPrune && spec.Prune || !mirrorsPrune && spec.DeletionPolicy != "Orphan")
	d.setDestination(spec.KubeConfig)

	from, variables := d.fluxSource(spec.SourceRef, u.ID.Namespace), d.variables(spec.PostBuild)
	if d.waiting() {
		return nil
	}
	entries, err := d.buildForFlux(from, spec)
	if err != nil {
		if from.URL == "" || from.isBootstrap() || d.isOwn(from.URL) {
			d.suspect(spec.Path)
		}
		return err
	}
	entries = slices.Clone(entries)
	for i, e := range entries {
		earlier := len(u.Warnings)
		e.object = d.withoutSOPS(e.object)
		if e, err = variables.substitute(e); err != nil {
			d.fail(err)
			continue
		}
		d.warnOfUnknown(e)
		u.limitWarnings(earlier, kube.IDOf(e.object))
		d.secrets = append(d.secrets, e.secrets...)
		e.object = spec.CommonMetadata.addTo(e.object)
		entries[i] = e
	}
	d.give(contents{entries: entries})
	return nil
}

func (d *draft) buildForFlux(from fluxSource, spec kustomizationSpec) ([]entry, error) {
	source, err := d.sourceFiles(from)
	if err != nil {
		return nil, err
	}
	dir, err := source.folder(fromRoot(spec.Path))
	if err != nil {
		return nil, err
	}
	k := &types.Kustomization{}
	if name := source.kustomizationFile(dir); name != "" {
		k, err = d.kustomization(source, name, false)
	} else {
		k.Resources, err = scan(source, dir, func(name string) bool {
			found, _ := source.stat(name) // A file with a fault is wanted, so that reading it reports the fault.
			return found.isDir || path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
		})
	}
	if err != nil {
		return nil, err
	}
	k.Namespace = cmp.Or(spec.TargetNamespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(spec.NamePrefix, k.NamePrefix), cmp.Or(spec.NameSuffix, k.NameSuffix)
	if len(spec.BuildMetadata) > 0 {
		k.BuildMetadata = slices.Clone(spec.BuildMetadata)
	}
	spec.addTo(k)
	for _, component := range spec.Components {
		if _, isRemote := parseRemoteBase(component); isRemote {
			return nil, errors.New("spec.components has a URL, and Flux accepts only relative paths")
		}
		if !spec.IgnoreMissingComponents || !source.lacks(path.Join(dir, component)) {
			k.Components = append(k.Components, component)
		}
	}
	return d.build(source, dir, k)
}
