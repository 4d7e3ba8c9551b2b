package gitops

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Hosts returns the hosts, as HOST:PORT, of the repositories and registries that the tree's files name as sources. A
// URL in a comment, in a chart's values or in an ordinary object names no source.
func (t Tree) Hosts() ([]string, error) {
	tree, err := t.open()
	if err != nil {
		return nil, err
	}
	names, err := tree.walk(".", tree.everyFolder)
	if err != nil && !errors.Is(err, errTooManyFiles) {
		return nil, err
	}
	hosts := map[string]bool{}
	for _, name := range names {
		if !manifest.IsManifest(name) && !manifest.IsKustomization(name) {
			continue
		}
		file, _ := tree.read(name) // A file that cannot be read names no host.
		for _, address := range addressesIn(name, file.data) {
			if u, err := parseURL(address); err == nil {
				hosts[hostOf(u)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(hosts)), nil
}

// repoURLLine finds Argo CD's sources line by line, because they are often in templates that are not valid YAML.
var repoURLLine = lazyRegexp(`(?m)^[ \t-]*repoURL: *["']?([^\s"'{$]+)`)

// addressesIn returns the sources that a file names.
func addressesIn(name string, data []byte) []string {
	var found []string
	if bytes.Contains(data, []byte("repoURL")) {
		for _, match := range repoURLLine().FindAllSubmatch(data, -1) {
			found = append(found, string(match[1]))
		}
	} else if !hasURL(data) {
		return nil
	}
	isChart := path.Base(name) == "Chart.yaml" || path.Base(name) == "requirements.yaml"
	if !isChart && !manifest.IsKustomization(name) &&
		!containsAny(data, fluxSourceGroup+"/v", "substitute", "argoproj.io/v") {
		return found
	}
	for document, err := range manifest.Documents(name, bytes.NewReader(data)) {
		if err != nil {
			break
		}
		value, _ := document.Value() // A document that does not parse names no host.
		fields, _ := value.(map[string]any)
		switch {
		case isChart:
			found = append(found, urlsIn(fields["dependencies"])...)
		case manifest.IsKustomization(name):
			eachString([]any{fields["resources"], fields["bases"], fields["components"]}, "", func(_, entry string) {
				if base, isRemote := parseRemoteBase(entry); isRemote {
					found = append(found, base.url)
				}
			})
		default:
			found = append(found, addressesOf(&kube.Object{Object: fields})...)
		}
	}
	return found
}

// hasURL reports whether a line that is not a comment may hold an address. It saves parsing most files.
func hasURL(data []byte) bool {
	for line := range bytes.Lines(data) {
		if containsAny(line, "://", "github.com", "git@") && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return true
		}
	}
	return false
}

// addressesOf returns the sources that an object names, and the URLs that it offers as variables for a source.
func addressesOf(o *kube.Object) []string {
	var found []string
	spec := kube.Map(o.Object, "spec")
	switch id := kube.IDOf(o); {
	case id.Group == fluxSourceGroup:
		found = append(found, kube.Field[string](spec, "url"))
	case kindOf(id) == Kustomization:
		found = urlsIn(kube.Map(spec, "postBuild", "substitute"))
	case kindOf(id) == Application || kindOf(id) == ApplicationSet:
		eachString(spec, "", func(key, value string) {
			if key == "repoURL" && strings.Contains(value, "{{") {
				found = append(found, urlsIn(spec["generators"])...)
			} else if key == "repoURL" {
				found = append(found, value)
			}
		})
	}
	return found
}

func urlsIn(value any) []string {
	var found []string
	eachString(value, "", func(_, text string) {
		if strings.Contains(text, "://") {
			found = append(found, text)
		}
	})
	return found
}

// eachString visits every string in value, with the key of the nearest map entry that holds it.
func eachString(value any, key string, visit func(key, text string)) {
	switch v := value.(type) {
	case string:
		visit(key, v)
	case []any:
		for _, item := range v {
			eachString(item, key, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			eachString(v[key], key, visit)
		}
	}
}

func containsAny(data []byte, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(data, []byte(mark)) })
}
