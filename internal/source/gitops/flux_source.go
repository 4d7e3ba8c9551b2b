package gitops

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/memo"
)

// bootstrapSource is the name of the source that Flux was installed from.
const bootstrapSource = "flux-system"

type sourceReference struct{ Kind, Name, Namespace string }

// fluxSource is a GitRepository, an OCIRepository, a HelmRepository or another of Flux's sources.
type fluxSource struct {
	id kube.ID
	// err says why the source cannot be used.
	err error
	// copies are the steps that make an ExternalArtifact.
	copies []artifactCopy

	URL           string
	Insecure      bool
	Ignore        string
	Include       []any
	Ref           struct{ Branch, Tag, SemVer, SemverFilter, Name, Commit, Digest string }
	LayerSelector struct{ MediaType string }
}

func (d *draft) fluxSource(ref sourceReference, namespace string) fluxSource {
	namespace = cmp.Or(ref.Namespace, namespace)
	source := fluxSource{id: kube.ID{Group: fluxSourceGroup, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}}
	if _, declared := d.deployed(source.id); !declared && source.isBootstrap() {
		return source
	}
	if o, found := d.lookup(source.id, true); found && kube.TypeOf(o) == artifactGenerator {
		source.copies, source.err = d.artifactCopies(o, ref.Name)
	} else if found {
		declared, err := specOf[fluxSource](d.Expander, o)
		if declared.id = source.id; err != nil {
			declared.err = about(source.id.String(), err)
		}
		return declared
	} else {
		source.err = fmt.Errorf("its source, %s, is not among the objects that the repository deploys", source.id)
	}
	return source
}

func (s fluxSource) isBootstrap() bool {
	return s.id.Name == bootstrapSource && (s.id.Kind == "GitRepository" || s.id.Kind == "OCIRepository")
}

// revision returns what a GitRepository checks out.
func (s fluxSource) revision() string {
	revision := cmp.Or(s.Ref.Commit, s.Ref.Name, s.Ref.SemVer)
	if revision == "" && s.Ref.Tag != "" {
		return "refs/tags/" + s.Ref.Tag
	}
	return cmp.Or(revision, "refs/heads/"+cmp.Or(s.Ref.Branch, "master"))
}

func (s fluxSource) artifact() artifactAddress {
	at := artifactAddress{
		repository: s.URL, plainHTTP: s.Insecure,
		digest: s.Ref.Digest, semver: s.Ref.SemVer, semverFilter: s.Ref.SemverFilter, tag: s.Ref.Tag,
	}
	if s.LayerSelector.MediaType != "" {
		at.mediaTypes = []string{s.LayerSelector.MediaType}
	}
	return at
}

// sourceFiles returns the files that Flux's source controller would serve for a source.
func (d *draft) sourceFiles(s fluxSource) (source *files, err error) {
	switch {
	case s.err != nil:
		err = s.err
	case len(s.Include) > 0:
		err = fmt.Errorf("%s includes other repositories, which opgrade does not combine", s.id)
	case len(s.copies) > 0:
		return d.assemble(s)
	case s.isBootstrap() && s.id.Kind == "GitRepository":
		source = d.ownSource(s.revision())
	case s.isBootstrap():
		source = d.tree
	case s.id.Kind == "GitRepository":
		source, err = d.gitSource(s.URL, s.revision())
	case s.id.Kind == "OCIRepository":
		source, err = d.downloads.artifactFiles(d.ctx, s.artifact())
	default:
		err = fmt.Errorf("its source is %s, and opgrade reads only Git, OCI and Helm repositories", s.id)
	}
	if err != nil {
		return nil, err
	}
	return d.ignoring(source, s.Ignore), nil
}

// ignoring returns a source without the files that .sourceignore files and the further patterns exclude. If no pattern
// applies to a folder, Flux's default list does.
func (d *discovery) ignoring(source *files, patterns string) *files {
	filtered, _ := d.ignores.Get(source.root+"\n"+patterns, func() (*files, error) {
		var inherited memo.Map[string, []gitignore.Pattern]
		var patternsIn func(dir string) []gitignore.Pattern
		patternsIn = func(dir string) []gitignore.Pattern {
			found, _ := inherited.Get(dir, func() ([]gitignore.Pattern, error) {
				file, _ := source.read(path.Join(dir, sourceignore.IgnoreFile)) // Most folders have none.
				if dir == "." {
					return sourceignore.ReadPatterns(bytes.NewReader(file.data), nil), nil
				} else if len(file.data) == 0 {
					return patternsIn(path.Dir(dir)), nil
				}
				own := sourceignore.ReadPatterns(bytes.NewReader(file.data), strings.Split(dir, "/"))
				return slices.Concat(patternsIn(path.Dir(dir)), own), nil
			})
			return found
		}
		further := sourceignore.ReadPatterns(strings.NewReader(patterns), nil)
		defaults := sourceignore.NewDefaultMatcher(nil, nil)
		filtered := *source
		filtered.hides = func(name string) bool {
			if all := slices.Concat(patternsIn(path.Dir(name)), further); len(all) > 0 {
				return sourceignore.NewMatcher(all).Match(strings.Split(name, "/"), false)
			}
			hidden, _ := d.ignoredByDefault.Get(name, func() (bool, error) {
				return defaults.Match(strings.Split(name, "/"), false), nil
			})
			return hidden
		}
		return &filtered, nil
	})
	return filtered
}

// kubeConfig names the credentials with which Flux reaches another cluster.
type kubeConfig struct{ SecretRef, ConfigMapRef struct{ Name string } }

func (d *draft) setDestination(config kubeConfig) {
	if name := cmp.Or(config.SecretRef.Name, config.ConfigMapRef.Name); name != "" {
		d.unit.Destination = d.unit.ID.Namespace + "/" + name
	}
}

// commonMetadata holds the labels and annotations that Flux adds to every object of a unit.
type commonMetadata struct{ Labels, Annotations map[string]string }

func (m commonMetadata) addTo(o *kube.Object) *kube.Object {
	for field, added := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		if len(added) == 0 {
			continue
		}
		merged := map[string]any{}
		maps.Copy(merged, kube.Map(o.Object, "metadata", field))
		for key, value := range added {
			merged[key] = value
		}
		o = inNamespace(o, o.GetNamespace())
		kube.Map(o.Object, "metadata")[field] = merged
	}
	return o
}
