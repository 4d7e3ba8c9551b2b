package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"opgrade.dev/opgrade/internal/release"
)

// guardedDisk looks at each file before kustomize does, which has no limits and no switch for the network.
type guardedDisk struct {
	filesys.FileSystem
	budget *Budget
	// refused is kept because kustomize swallows the errors of some reads.
	refused error
	// unparsable is the likely cause if the build fails. It is none by itself: a generator takes any file.
	unparsable error
	// secrets are the values to hide, since kustomize's errors quote whole objects.
	secrets []string
}

func (g *guardedDisk) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stream := g.budget.Reader(file)
	if IsManifest(path) || isKustomization(path) {
		stream = asUTF8(stream)
	}
	data, err := io.ReadAll(stream)
	if _, large := errors.AsType[TooLargeError](err); large {
		g.refused = fmt.Errorf("%s: %w", path, err)
	}
	g.refused = cmp.Or(g.refused, g.inspect(path, data))
	return data, cmp.Or(g.refused, err)
}

func (g *guardedDisk) inspect(path string, data []byte) error {
	for document, err := range Documents(path, bytes.NewReader(data)) {
		if err != nil {
			return err
		}
		value, err := document.Value()
		if errors.Is(err, errAliases) || errors.Is(err, errTooDeep) {
			return err
		}
		if IsManifest(path) {
			g.unparsable = cmp.Or(g.unparsable, err)
		}
		fields, _ := value.(map[string]any)
		g.noteSecrets(fields)
		if isKustomization(path) || fields["apiVersion"] == konfig.BuiltinPluginApiVersion {
			if err := g.checkLocal(path, "", value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *guardedDisk) noteSecrets(fields map[string]any) {
	note := func(value any) {
		// Hiding the shortest values would garble the message, and so give them away.
		g.secrets = append(g.secrets, slices.DeleteFunc(strings.Fields(fmt.Sprint(value)), func(s string) bool { return len(s) < 4 })...)
	}
	if fields["kind"] == "Secret" {
		for _, field := range []string{"data", "stringData"} {
			for _, value := range release.Map(fields, field) {
				note(value)
			}
		}
	}
	for _, generator := range release.Maps(fields, "secretGenerator") {
		for _, literal := range release.Field[[]any](generator, "literals") {
			note(literal)
		}
	}
}

var (
	// pathField matches the fields of kustomizations and built-in plugins that name something to load.
	pathField = regexp.MustCompile(`(?i)^(resources|bases|components|crds|configurations|generators|transformers|validators|patchesStrategicMerge|paths?|targetFilePath|files|envs?)$`)
	// remotePath matches what kustomize would download or clone, after a generator's optional KEY=.
	remotePath = regexp.MustCompile(`(?i)^(?:[\w.-]+=)?((?:git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@[^/]*[:/]).*)`)
)

func (g *guardedDisk) checkLocal(path, field string, value any) (err error) {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			err = cmp.Or(err, g.checkLocal(path, key, child))
		}
	case []any:
		for _, child := range v {
			err = cmp.Or(err, g.checkLocal(path, field, child))
		}
	case string:
		if remote := remotePath.FindStringSubmatch(v); remote != nil && pathField.MatchString(field) {
			return fmt.Errorf("%s: %s is remote, and only local kustomizations are built; pipe in the output of kubectl kustomize", path, Name(remote[1]))
		}
		if field == "patch" || pathField.MatchString(field) && strings.Contains(v, ":") { // Written in line.
			return g.inspect(path+"#"+field, []byte(v))
		}
	}
	return err
}
