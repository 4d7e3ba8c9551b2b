package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// guardedDisk is a file system that checks each file before kustomize reads it. Kustomize itself has no size limits and
// no option to turn off network access.
type guardedDisk struct {
	filesys.FileSystem
	budget *Budget
	// refused is the error for a rejected file. It is stored here because kustomize ignores some read errors.
	refused error
	// unparsable is the first parse error, which is reported as the likely cause if the build fails. It does not fail
	// the build by itself, because a generator accepts files of any format.
	unparsable error
	// secrets are the values to hide in kustomize's errors.
	secrets kustomizeSecrets
}

func (g *guardedDisk) ReadFile(path string) ([]byte, error) {
	file, err := g.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stream := g.budget.Reader(file)
	if IsManifest(path) || IsKustomization(path) {
		stream = asUTF8(stream)
	}
	data, err := io.ReadAll(stream)
	if _, large := errors.AsType[TooLargeError](err); large {
		g.refused = fmt.Errorf("%s: %w", path, err)
	}
	g.secrets.noteFile(path, data)
	g.refused = cmp.Or(g.refused, g.inspect(path, data, false))
	return data, cmp.Or(g.refused, err)
}

// inspect checks the documents in a file and records their Secret values. If inline is true, data is a patch or plugin
// configuration embedded in the file at path.
func (g *guardedDisk) inspect(path string, data []byte, inline bool) error {
	for document, err := range Documents(path, bytes.NewReader(data)) {
		if err != nil {
			return err
		}
		value, err := document.Value()
		if errors.Is(err, errAliases) || errors.Is(err, errTooDeep) {
			return err
		}
		if IsManifest(path) || inline {
			g.unparsable = cmp.Or(g.unparsable, err)
		}
		fields, _ := value.(map[string]any)
		g.secrets.noteDocument(filepath.Dir(path), value)
		if IsKustomization(path) || fields["apiVersion"] == konfig.BuiltinPluginApiVersion {
			if err := g.checkLocal(path, "", value); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	// pathField matches the fields of kustomizations and built-in plugins that name something to load.
	pathField = regexp.MustCompile(`(?i)^(resources|bases|components|crds|configurations|generators|transformers|validators|patchesStrategicMerge|paths?|targetFilePath|files|envs?)$`)
	// remotePath matches what kustomize would download or clone, after a generator's optional KEY=.
	remotePath = regexp.MustCompile(`(?i)^(?:[\w.-]+=)?((?:git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@[^/]*[:/]).*)`)
)

// checkLocal returns an error if value refers to anything that kustomize would fetch over the network.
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
			return fmt.Errorf("%s: %s is remote, and only local kustomizations are built; "+
				"pipe in the output of kubectl kustomize", path, Name(remote[1]))
		}
		if field == "patch" || pathField.MatchString(field) && strings.Contains(v, ":") { // An inline patch.
			return g.inspect(path+"#"+field, []byte(v), true)
		}
	}
	return err
}
