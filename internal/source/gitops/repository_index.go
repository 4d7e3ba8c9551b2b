package gitops

import (
	"encoding/json"
	"fmt"
	"sync"

	"opgrade.dev/opgrade/internal/source/chart"
)

// answersFolder holds the charts that were found in each index, under a hash of the index.
const answersFolder = "answers"

// repositoryIndex finds charts in the index.yaml of a Helm repository. An index may have many megabytes, so it is
// parsed only for a chart and version that no earlier run has found in the same content.
type repositoryIndex struct {
	cache *cache
	key   string
	parse func() (chart.RepositoryIndex, error)

	mutex   sync.Mutex
	answers map[string]indexAnswer
	unsaved bool
}

// indexAnswer is the archive that an index gives for a chart and a version or range.
type indexAnswer struct{ Ref, Digest string }

func newRepositoryIndex(c *cache, environment string, data []byte) *repositoryIndex {
	i := &repositoryIndex{
		cache: c, key: digestOf(environment, sumOf(data)),
		parse: sync.OnceValues(func() (chart.RepositoryIndex, error) { return chart.ParseRepositoryIndex(data) }),
	}
	if json.Unmarshal(c.read(answersFolder, i.key), &i.answers) != nil || i.answers == nil {
		i.answers = map[string]indexAnswer{}
	}
	return i
}

func (i *repositoryIndex) find(name, version string) (ref, digest string, _ error) {
	question := fmt.Sprintf("%q %q", name, version)
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if answer, known := i.answers[question]; known {
		return answer.Ref, answer.Digest, nil
	}
	parsed, err := i.parse()
	if err == nil {
		ref, digest, err = parsed.Find(name, version)
	}
	if err == nil {
		i.answers[question], i.unsaved = indexAnswer{Ref: ref, Digest: digest}, true
	}
	return ref, digest, err
}

// save writes the answers to the cache, if there are new ones.
func (i *repositoryIndex) save() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.unsaved {
		i.cache.write(answersFolder, i.key, toJSON(i.answers))
	}
}
