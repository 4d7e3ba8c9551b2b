package crd

import (
	"reflect"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/memo"
)

// Cache remembers parsed CRDs, because parsing is slow and one upgrade looks at each CRD several times. It is safe for
// concurrent use. A nil Cache remembers nothing. The CRDs that it is given must not be changed afterwards.
type Cache struct {
	mutex  sync.Mutex
	byName map[string][]cached
}

type cached struct {
	spec   map[string]any
	parsed func() (*Definition, error)
}

// ParseFor is like the function of that name. It parses a CRD only if it has not seen one with the same spec.
func (c *Cache) ParseFor(server kube.Kubernetes, o *kube.Object) (*Definition, error) {
	if c == nil {
		return ParseFor(server, o)
	}
	shared, err := c.parserOf(o)()
	if err != nil {
		return nil, err
	}
	return shared.of(server, o), nil
}

func (c *Cache) parserOf(o *kube.Object) func() (*Definition, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	name, spec := o.GetName(), kube.Map(o.Object, "spec")
	for _, seen := range c.byName[name] {
		if reflect.DeepEqual(seen.spec, spec) {
			return seen.parsed
		}
	}
	if c.byName == nil {
		c.byName = map[string][]cached{}
	}
	parsed := sync.OnceValues(func() (*Definition, error) { return parseSpec(o) })
	c.byName[name] = append(c.byName[name], cached{spec: spec, parsed: parsed})
	return parsed
}

// comparisons remembers what was found by comparing one version with others. The copies of a version share it.
type comparisons struct {
	differences memo.Map[schemaPair, Difference]
	notices     memo.Map[schemaPair, []Notice]
}

type schemaPair struct{ before, after *structural.Structural }
