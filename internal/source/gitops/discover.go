package gitops

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/memo"
)

const (
	// maxUnits limits the units of one cluster.
	maxUnits = 10_000
	// parallelDrafts exceeds the number of processors on small machines, because drafts wait for downloads.
	parallelDrafts = 8

	fluxSourceGroup = "source.toolkit.fluxcd.io"
)

// kindOf returns the kind of unit that an object declares, or "" if it declares none.
func kindOf(id kube.ID) Kind {
	if owner.DeclaresUnit(id) {
		return Kind(id.Kind)
	}
	return ""
}

// mayBeReferredTo reports whether a unit could need an object of that kind.
func mayBeReferredTo(id kube.ID) bool {
	return id.Group == fluxSourceGroup || id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret") ||
		id.Type() == sealedSecret.Type() || id.Type() == artifactGenerator
}

type indexKey struct {
	cluster string
	id      kube.ID
}

// declaration is a unit that has been found, but not yet worked out.
type declaration struct {
	entry
	id       ID
	waitsFor *reference
}

// discovery finds the units of one cluster in one tree. A unit may refer to objects that any other deploys, so each
// waits until those are known. While drafts are being made, nothing in the discovery changes.
type discovery struct {
	*Expander
	ctx     context.Context
	tree    *files
	remotes []string
	ignores *memo.Map[string, *files]

	index    map[indexKey]entry
	declared map[ID]entry
	pending  []*declaration
	units    []*Unit
	// conflicts holds the further declarations of a unit that differ from the first.
	conflicts map[ID][]entry
}

func newDiscovery(ctx context.Context, e *Expander, tree *files) *discovery {
	return &discovery{
		Expander: e, ctx: ctx, tree: tree, ignores: &memo.Map[string, *files]{},
		index: map[indexKey]entry{}, declared: map[ID]entry{}, conflicts: map[ID][]entry{},
	}
}

// run works out the pending units, and those that they declare.
func (d *discovery) run() ([]*Unit, error) {
	for len(d.pending) > 0 && d.ctx.Err() == nil {
		ready, forced := d.takeReady()
		drafts := make([]*draft, len(ready))
		// The workers stay, because a goroutine for each draft would spend much of its time on growing its stack.
		var workers sync.WaitGroup
		var taken atomic.Int64
		for range min(parallelDrafts, len(ready)) {
			workers.Go(func() {
				for i := int(taken.Add(1)) - 1; i < len(ready); i = int(taken.Add(1)) - 1 {
					drafts[i] = d.draft(ready[i], forced)
				}
			})
		}
		workers.Wait()
		for i, made := range drafts {
			if ready[i].waitsFor = made.waitsFor; made.waiting() {
				d.pending = append(d.pending, ready[i])
			} else {
				d.add(made)
			}
		}
	}
	for _, u := range d.units {
		for _, other := range d.conflicts[u.ID] {
			u.Err = fmt.Errorf("%s declares it again with other content; remove one", other.owner.ID)
			u.Digest = digestOf(u.Digest, other.object.Object)
		}
	}
	return d.units, context.Cause(d.ctx)
}

// takeReady removes and returns the declarations that can be worked out now. If all are waiting, it forces the one most
// likely to deploy what the others wait for.
func (d *discovery) takeReady() (ready []*declaration, forced bool) {
	d.pending = slices.DeleteFunc(d.pending, func(p *declaration) bool {
		if p.waitsFor != nil && d.index[p.waitsFor.key].object == nil {
			return false
		}
		ready = append(ready, p)
		return true
	})
	if len(ready) > 0 {
		return ready, false
	}
	canDoWithout := func(p *declaration) bool { return !p.waitsFor.essential }
	i := slices.IndexFunc(d.pending, func(p *declaration) bool { return canDoWithout(p) && p.id.Kind == Kustomization })
	if i < 0 {
		i = max(slices.IndexFunc(d.pending, canDoWithout), 0)
	}
	ready = append(ready, d.pending[i])
	d.pending = slices.Delete(d.pending, i, i+1)
	return ready, true
}

func (d *discovery) newDraft(u *Unit) *draft {
	u.tree = d.tree
	return &draft{discovery: d, unit: u, sums: map[string]string{}, limit: &timeLimit{total: d.unitTimeout}}
}

// draft works out one unit. It renders the unit only if that is likely to reveal others.
func (d *discovery) draft(declared *declaration, forced bool) *draft {
	parent := declared.owner
	made := d.newDraft(&Unit{ID: declared.id, Parent: parent, Object: declared.object, At: declared.at})
	made.forced, made.unit.Destination = forced, declared.id.Cluster
	made.use(declared.entry)
	made.fail(withoutPanic(func() error {
		if parent.depth() >= maxNesting || len(d.units) >= maxUnits {
			return fmt.Errorf("units nest more than %d deep, or number more than %d", maxNesting, maxUnits)
		}
		switch declared.id.Kind {
		case Kustomization:
			return made.fluxKustomization()
		case HelmRelease:
			return made.helmRelease()
		case Application:
			return made.application()
		default:
			return made.applicationSet()
		}
	}))
	if !made.waiting() {
		made.finish()
	}
	return made
}

// withoutPanic turns a panic into an error, because the libraries for templates and patterns panic on some bad input.
// The cause is left out, since it may quote a Secret.
func withoutPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a library crashed on this input (%T); check its templates, patches and patterns", cause)
		}
	}()
	return work()
}

func (u *Unit) depth() int {
	if u == nil {
		return 0
	}
	return u.Parent.depth() + 1
}

// finish completes the unit of a draft.
func (d *draft) finish() {
	var secrets kube.SecretValues
	for _, value := range d.secrets {
		secrets.Add(value)
	}
	produce := d.produce
	d.produce = once(func(ctx context.Context) (c contents, err error) {
		err = withoutPanic(func() error {
			c, err = produce(ctx)
			return err
		})
		return c, secrets.HideIn(err)
	})
	if d.unit.Err == nil && d.declaresUnits {
		_, d.unit.Err = d.produce(d.ctx)
	}
	d.unit.Digest, d.unit.Err = d.digest(), secrets.HideIn(d.unit.Err)
	for i, warning := range d.unit.Warnings {
		d.unit.Warnings[i] = secrets.Hide(warning)
	}
	if !d.declaresUnits {
		d.unit.kinds = d.kinds
	}
	d.unit.render = once(func(ctx context.Context) (*Rendered, error) {
		c, err := d.produce(ctx)
		if err != nil {
			return nil, err
		}
		rendered := c.rendered(d.apis)
		rendered.Secrets, rendered.limit = secrets, d.limit
		if !d.declaresUnits {
			d.kinds(ctx) // A later review may find this unit unchanged.
			rendered.Units, err = d.lateUnits(ctx, c)
		}
		return rendered, err
	})
}

// once returns a function that calls work the first time, with that caller's context, and then repeats the result.
func once[V any](work func(context.Context) (V, error)) func(context.Context) (V, error) {
	var first sync.Once
	var result V
	var err error
	return func(ctx context.Context) (V, error) {
		first.Do(func() { result, err = work(ctx) })
		return result, err
	}
}

// add lists a finished unit, and takes note of its objects if they are known.
func (d *discovery) add(made *draft) {
	d.units = append(d.units, made.unit)
	if made.unit.Err == nil && made.declaresUnits {
		c, _ := made.produce(d.ctx) // It has succeeded before.
		d.note(made, c)
	}
}

// note indexes the objects that other units may refer to, and queues the units among them.
func (d *discovery) note(owner *draft, c contents) {
	for _, e := range c.entries {
		id := kube.IDOf(e.object)
		if kindOf(id) == "" && !mayBeReferredTo(id) {
			continue
		}
		if id.Namespace == "" && c.namespace != "" {
			id.Namespace, e.object = c.namespace, inNamespace(e.object, c.namespace)
		}
		if e.owner = owner.unit; e.at.File == "" {
			e.at, e.secrets = owner.unit.At, owner.secrets
		}
		if id.Type() == artifactGenerator {
			for _, artifact := range generatedArtifacts(e.object) {
				d.index[indexKey{owner.unit.Destination, artifact}] = e
			}
		} else if kindOf(id) == "" {
			d.index[indexKey{owner.unit.Destination, id}] = e
		} else {
			d.declare(ID{Kind: kindOf(id), Namespace: id.Namespace, Name: id.Name, Cluster: owner.unit.Destination}, e)
		}
	}
}

// declare queues a unit unless it is known. A unit that deploys its own declaration, or an ancestor's, is therefore
// expanded once.
func (d *discovery) declare(id ID, e entry) {
	first, known := d.declared[id]
	if !known {
		d.declared[id], d.pending = e, append(d.pending, &declaration{entry: e, id: id})
		return
	}
	for u := e.owner; u != nil; u = u.Parent {
		if u.ID == id {
			return
		}
	}
	if !reflect.DeepEqual(first.object.Object["spec"], e.object.Object["spec"]) {
		d.conflicts[id] = append(d.conflicts[id], e)
	}
}

// lateUnits works out the units that turn up when a chart is rendered, after Expand has returned.
func (d *draft) lateUnits(ctx context.Context, c contents) ([]*Unit, error) {
	if !c.declaresUnits() {
		return nil, nil
	}
	late := newDiscovery(ctx, d.Expander, d.tree)
	late.remotes, late.index, late.declared = d.remotes, maps.Clone(d.index), maps.Clone(d.declared)
	late.note(d, c)
	return late.run()
}
