package chart

import (
	"regexp"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Parts are the objects of a rendered chart as written, sorted by what Helm does with them.
type Parts struct {
	// Templates are the objects that Helm writes and records.
	Templates []*kube.Object
	// CRDs are the objects in crds/, which Helm writes only when it installs.
	CRDs  []*kube.Object
	Hooks []*kube.Object
}

// Parts returns the objects of the output.
func (o *Output) Parts() (Parts, error) {
	parts := Parts{Templates: o.Objects, CRDs: o.CRDs}
	for _, hook := range o.Hooks { // Hooks of different events may share a name, so each is decoded alone.
		objects, err := manifest.Decode(hook.Path, strings.NewReader(hook.Manifest))
		if err != nil {
			return Parts{}, invalidOutput(err)
		}
		parts.Hooks = append(parts.Hooks, objects...)
	}
	return parts, nil
}

var (
	// sourceComment matches the lines with which `helm template` starts each template's object and each file of crds/.
	sourceComment = regexp.MustCompile(`(?m)^---\r?\n# Source: (.*)$`)
	// chartFolder finds the folder of a chart or subchart that a path leads into.
	chartFolder = regexp.MustCompile(`^([^/]+)/(?:charts/[^/]+/)*(templates|crds)/`)
)

// ParseTemplateOutput reads what `helm template` has printed. The result has no templates if the file is anything else.
func ParseTemplateOutput(file manifest.File) (Parts, error) {
	var root string
	var templates, crds []manifest.File
	into := &templates
	comments := sourceComment.FindAllSubmatchIndex(file.Data, -1)
	for i, at := range comments {
		// A file in crds/ may itself have been generated from another chart, and still have that chart's comments.
		if path := chartFolder.FindStringSubmatch(string(file.Data[at[2]:at[3]])); path != nil &&
			(root == "" || path[1] == root) {
			root, into = path[1], &templates
			if path[2] == "crds" {
				into = &crds
			}
		}
		end := len(file.Data)
		if i+1 < len(comments) {
			end = comments[i+1][0]
		}
		*into = append(*into, manifest.File{Name: file.Name, Data: file.Data[at[0]:end]})
	}
	if root == "" {
		return Parts{}, nil
	}
	objects, err := manifest.DecodeFiles(templates)
	if err != nil {
		return Parts{}, err
	}
	var parts Parts
	for _, o := range objects {
		if _, isHook := o.GetAnnotations()[helmrelease.HookAnnotation]; isHook {
			parts.Hooks = append(parts.Hooks, o)
		} else {
			parts.Templates = append(parts.Templates, o)
		}
	}
	parts.CRDs, err = manifest.DecodeFiles(crds)
	return parts, err
}
