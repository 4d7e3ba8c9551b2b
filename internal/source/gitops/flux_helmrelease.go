package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/fluxcd/pkg/chartutil"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

type helmReleaseSpec struct {
	Chart                                          *struct{ Spec helmChartSpec }
	ChartRef                                       *sourceReference
	ReleaseName, TargetNamespace, StorageNamespace string
	Suspend                                        bool
	KubeConfig                                     kubeConfig
	CommonMetadata                                 commonMetadata

	Values             map[string]any
	ValuesFrom         []valuesReference
	PostRenderers      []struct{ Kustomize patchSet }
	PostRenderStrategy string

	Install struct {
		CRDs                              CRDPolicy
		SkipCRDs, DisableSchemaValidation bool
		ServerSideApply                   *bool
	}
	Upgrade struct {
		CRDs                                     CRDPolicy
		PreserveValues, DisableSchemaValidation  bool
		ChartNameChangeStrategy, ServerSideApply string
	}
}

type valuesReference struct {
	dataReference
	ValuesKey, TargetPath string
	Literal               bool
}

func (d *draft) helmRelease() error {
	spec, err := specOf[helmReleaseSpec](d.Expander, d.unit.Object)
	if err != nil {
		return err
	}
	d.setHelmSettings(spec)
	from, template := d.chartSource(spec)
	sources := make([]data, len(spec.ValuesFrom))
	for i, ref := range spec.ValuesFrom {
		sources[i] = d.data(ref.dataReference, !ref.Optional)
	}
	if d.waiting() {
		return nil
	}
	d.unit.Release.Chart = path.Base(manifest.Name(cmp.Or(template.Chart, from.URL, from.id.Name)))
	load, err := d.fluxChart(from, template)
	d.fail(err)
	values, err := d.fluxValues(spec, sources)
	d.fail(err)
	if spec.Upgrade.PreserveValues {
		d.warn("upgrade.preserveValues keeps the values of earlier revisions, which are not known.")
	}
	d.declaresUnits = d.declaresUnits || mentionsSources(toJSON(values)) || template.Chart == "flux2-sync"
	release := d.unit.Release
	d.produce = func(ctx context.Context) (contents, error) {
		loaded, err := load(ctx)
		if err != nil {
			return contents{}, err
		}
		c, err := d.renderChart(ctx, loaded, chart.Request{
			Values: values, Name: release.Name, Namespace: release.TargetNamespace,
			SkipSchemaValidation: spec.Install.DisableSchemaValidation || spec.Upgrade.DisableSchemaValidation,
		})
		if err != nil {
			return contents{}, err
		}
		return postRender(c, spec)
	}
	return nil
}

func (d *draft) setHelmSettings(spec helmReleaseSpec) {
	u := d.unit
	u.Suspended, u.Prune, u.Cascade = spec.Suspend, true, !spec.Suspend
	installed, method := *cmp.Or(spec.Install.ServerSideApply, new(true)), spec.Upgrade.ServerSideApply
	u.ServerSideApply = method == "enabled" || method != "disabled" && installed
	d.setDestination(spec.KubeConfig)
	name := u.ID.Name
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(spec.ReleaseName, name); len(name) > 53 {
		name = name[:40] + "-" + sumOf([]byte(name))[:12]
	}
	u.Release = HelmSettings{
		Name:                   name,
		TargetNamespace:        cmp.Or(spec.TargetNamespace, u.ID.Namespace, "default"),
		StorageNamespace:       cmp.Or(spec.StorageNamespace, u.ID.Namespace, "default"),
		ReinstallOnChartRename: spec.Upgrade.ChartNameChangeStrategy != "InPlaceUpdate",
		InstallCRDs:            cmp.Or(spec.Install.CRDs, CreateCRDs),
		UpgradeCRDs:            cmp.Or(spec.Upgrade.CRDs, CreateCRDs),
	}
	if spec.Install.SkipCRDs && spec.Install.CRDs == "" {
		u.Release.InstallCRDs = SkipCRDs
	}
}

// fluxValues merges valuesFrom and values in the order of Flux's chartutil.ChartValuesFromReferences, which cannot be
// used itself because it needs a cluster's client and knows nothing of encrypted values.
func (d *draft) fluxValues(spec helmReleaseSpec, sources []data) (chart.Values, error) {
	values := chart.Values{}
	for i, ref := range spec.ValuesFrom {
		from, key := sources[i], cmp.Or(ref.ValuesKey, "values.yaml")
		name := fmt.Sprintf("the key %s of %s", key, from.id)
		text, found := from.plain[key]
		switch {
		case from.encrypted[key]:
			d.warn("The values in %s are encrypted, so the chart was rendered without them.", name)
		case !found && ref.Optional:
			d.warn("The optional values in %s are not in the repository, so the chart was rendered without them.", name)
		case !found:
			return nil, fmt.Errorf("its values need %s, which is not among what the repository deploys", name)
		case ref.TargetPath != "":
			values = chartutil.MergeMaps(values, spec.inlineValues())
			set := chartutil.ReplacePathValue
			if ref.Literal {
				set = chartutil.ReplacePathLiteralValue
			}
			d.noteSecrets(from, text, strings.Trim(text, `"'`))
			if set(values, ref.TargetPath, text) != nil { // The error may quote the value.
				return nil, fmt.Errorf("%s cannot be set as %s; escape its commas and brackets", name, ref.TargetPath)
			}
		default:
			parsed, err := chart.ParseValues(manifest.File{Name: name, Data: []byte(text)})
			if err != nil {
				return nil, err
			}
			d.noteSecrets(from, parsed)
			values = chartutil.MergeMaps(values, parsed)
		}
	}
	return chartutil.MergeMaps(values, spec.inlineValues()), nil
}

// inlineValues returns a copy, because setting a path changes nested maps in place.
func (s helmReleaseSpec) inlineValues() chart.Values {
	return runtime.DeepCopyJSON(s.Values)
}

// noteSecrets records the texts and numbers in values as secret, if they come from a Secret.
func (d *draft) noteSecrets(from data, values ...any) {
	if from.id.Kind == "Secret" {
		for _, leaf := range leavesOf(values, nil) {
			if _, isBool := leaf.value.(bool); !isBool && leaf.value != nil {
				d.secrets = append(d.secrets, leaf.text())
			}
		}
	}
}

// postRender applies the post-renderers and commonMetadata to everything but the chart's crds/.
func postRender(c contents, spec helmReleaseSpec) (contents, error) {
	var objects, untouched []*kube.Object
	for _, e := range c.entries {
		objects = append(objects, e.object)
	}
	for _, hook := range c.hooks { // Hooks of different events may share a name, which kustomize refuses.
		if spec.PostRenderStrategy == "nohooks" || kube.Index(objects)[kube.IDOf(hook)] != nil {
			untouched = append(untouched, hook)
		} else {
			objects = append(objects, hook)
		}
	}
	for i, renderer := range spec.PostRenderers {
		k := &types.Kustomization{Resources: []string{"rendered.yaml"}}
		renderer.Kustomize.addTo(k)
		var rendered []byte
		for _, o := range objects {
			rendered = append(rendered, "---\n"+asYAML(o.Object)...)
		}
		var err error
		objects, err = memoryFiles{
			path.Join(ownMount, k.Resources[0]):                        rendered,
			path.Join(ownMount, konfig.DefaultKustomizationFileName()): toJSON(k),
		}.kustomize(ownMount, false)
		if err != nil {
			return contents{}, fmt.Errorf("post-renderer %d%s", i+1, strings.TrimPrefix(err.Error(), "."))
		}
	}
	c.entries, c.hooks = nil, untouched
	for _, o := range objects {
		if o = spec.CommonMetadata.addTo(o); o.GetAnnotations()[helmHook] != "" {
			c.hooks = append(c.hooks, o)
		} else {
			c.entries = append(c.entries, entry{object: o})
		}
	}
	return c, nil
}
