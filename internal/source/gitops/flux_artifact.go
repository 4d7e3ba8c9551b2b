package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"opgrade.dev/opgrade/internal/kube"
)

// An ArtifactGenerator of Flux copies files from other sources into ExternalArtifacts.
const artifactGenerator kube.Type = "ArtifactGenerator.source.extensions.fluxcd.io"

// externalArtifact is the kind that a sourceRef gives for such an artifact.
const externalArtifact = "ExternalArtifact"

// artifactCopy is one step in the making of an ExternalArtifact.
type artifactCopy struct {
	From, To, Strategy string
	Exclude            []string

	source fluxSource
}

// generatedArtifacts returns the IDs of the ExternalArtifacts that an ArtifactGenerator makes.
func generatedArtifacts(generator *kube.Object) []kube.ID {
	var ids []kube.ID
	for _, artifact := range kube.Maps(generator.Object, "spec", "artifacts") {
		ids = append(ids, kube.ID{
			Group: fluxSourceGroup, Kind: externalArtifact,
			Namespace: generator.GetNamespace(), Name: kube.Field[string](artifact, "name"),
		})
	}
	return ids
}

// artifactCopies returns the steps by which a generator makes one artifact, each with its source.
func (d *draft) artifactCopies(generator *kube.Object, name string) ([]artifactCopy, error) {
	var spec struct {
		Sources []struct {
			sourceReference
			Alias string
		}
		Artifacts []struct {
			Name string
			Copy []artifactCopy
		}
	}
	if err := decodeInto(generator.Object["spec"], &spec); err != nil {
		return nil, err
	}
	var copies []artifactCopy
	for _, artifact := range spec.Artifacts {
		if artifact.Name == name {
			copies = artifact.Copy
		}
	}
	for i := range copies {
		alias, pattern, _ := strings.Cut(strings.TrimPrefix(copies[i].From, "@"), "/")
		copies[i].From = fromRoot(pattern)
		copies[i].source.err = fmt.Errorf("@%s is not a Git or OCI repository among the generator's sources", alias)
		for _, source := range spec.Sources {
			if source.Alias == alias && source.Kind != externalArtifact {
				copies[i].source = d.fluxSource(source.sourceReference, generator.GetNamespace())
			}
		}
	}
	return copies, nil
}

// assemble returns the files of an ExternalArtifact. They stay where they are, so each keeps its position.
func (d *draft) assemble(s fluxSource) (*files, error) {
	artifact := &files{origin: s.id.String(), copies: map[string]copied{}, children: map[string][]string{".": nil}}
	for _, step := range s.copies {
		if step.Strategy != "" && step.Strategy != "Overwrite" {
			return nil, fmt.Errorf("%s needs the strategy %s, which opgrade lacks", s.id, step.Strategy)
		}
		source, err := d.sourceFiles(step.source)
		if err == nil {
			err = step.apply(source, artifact)
		}
		if err != nil {
			return nil, about(s.id.String(), err)
		}
	}
	return artifact, nil
}

// apply copies like cp -r, except that what a pattern matches keeps its whole path unless the pattern ends in /**.
func (c artifactCopy) apply(source, artifact *files) error {
	to, isPattern := fromRoot(strings.TrimPrefix(c.To, "@artifact")), strings.ContainsAny(c.From, "*?[")
	pattern, dropped := c.From, path.Dir(c.From)
	if folder, isContent := strings.CutSuffix(c.From, "/**"); isContent {
		dropped = folder
	} else if isPattern {
		dropped = "."
	}
	names, err := source.match(pattern, '/')
	below, belowErr := source.match(path.Join(pattern, "**"), '/')
	if err == nil && !source.hasFile(pattern) {
		err = belowErr
	}
	if names = append(names, below...); err != nil || len(names) == 0 {
		return cmp.Or(err, source.fault(c.From, errors.New("there is nothing to copy")))
	}
	for _, name := range names {
		relative := strings.TrimPrefix(name, dropped+"/")
		if slices.ContainsFunc(c.Exclude, func(pattern string) bool { return excludes(pattern, name) }) {
			continue
		}
		if _, isFolder := artifact.children[to]; name == c.From && !isFolder && !strings.HasSuffix(c.To, "/") {
			relative = ""
		}
		if err := artifact.addCopy(path.Join(to, relative), copied{source: source, name: name}); err != nil {
			return err
		}
	}
	return nil
}

// excludes reports whether a pattern matches the end of a file's name, or of a folder that holds it.
func excludes(pattern, name string) bool {
	pattern = strings.TrimPrefix(pattern, "**/")
	return slices.ContainsFunc([]string{"**/" + pattern, "**/" + pattern + "/**"}, func(pattern string) bool {
		compiled, err := glob.Compile(pattern, '/')
		return err == nil && compiled.Match("/"+name)
	})
}

// copied is the original of a file in an assembled artifact.
type copied struct {
	source *files
	name   string
}

func (f *files) addCopy(name string, original copied) error {
	if !filepath.IsLocal(name) {
		return f.fault(name, errOutside)
	}
	f.copies[name] = original
	for ; name != "." && !slices.Contains(f.children[path.Dir(name)], name); name = path.Dir(name) {
		f.children[path.Dir(name)] = append(f.children[path.Dir(name)], name)
	}
	return nil
}
