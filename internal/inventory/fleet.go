package inventory

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// parallelClusters is how many clusters are read at once.
const parallelClusters = 48

// fleetMemory is the soft limit on memory while many clusters are read. Most of what they send is garbage at once, and
// without a limit the heap grows to twice what is in use.
const fleetMemory = 190 << 20

// Fleet is the inventory of several clusters.
type Fleet struct {
	Clusters []Overview `json:"clusters"`
	// Matrix has each operator once, sorted by name.
	Matrix []Spread `json:"matrix"`
}

// Spread is one operator across a fleet.
type Spread struct {
	// Name is the operator's title on the first cluster that has it.
	Name string `json:"name"`
	// Skew is true if the clusters run different versions.
	Skew bool `json:"skew"`
	// Newest is the highest version that any cluster runs.
	Newest     string      `json:"newest"`
	Placements []Placement `json:"clusters"`
}

// Placement is an operator on one cluster.
type Placement struct {
	Context string `json:"context"`
	Version string `json:"version"`
	// Behind is true if another cluster runs a higher version.
	Behind     bool           `json:"behind,omitempty"`
	Health     Health         `json:"health"`
	Unfinished history.Status `json:"unfinished,omitempty"`
}

// ReadFleet calls read for each context, concurrently. A cluster that fails, or takes longer than timeout, has the
// reason in its overview.
func ReadFleet(
	ctx context.Context, contexts []string, timeout time.Duration, read func(context.Context, string) (Overview, error),
) Fleet {
	if os.Getenv("GOMEMLIMIT") == "" {
		previous := debug.SetMemoryLimit(fleetMemory)
		defer debug.SetMemoryLimit(previous)
	}
	clusters := make([]Overview, len(contexts))
	var group errgroup.Group
	group.SetLimit(parallelClusters)
	for i, name := range contexts {
		group.Go(func() error {
			ctx, cancel := context.WithTimeoutCause(ctx, timeout,
				fmt.Errorf("it was not read within %s; raise --timeout if it is only slow", timeout))
			defer cancel()
			overview, err := within(ctx, func() (Overview, error) { return read(ctx, name) })
			if err != nil {
				overview = Overview{
					Server: overview.Server, Error: cmp.Or(context.Cause(ctx), err).Error(),
					Installations: []Installation{}, Operators: []Operator{},
				}
			}
			overview.Context = name
			clusters[i] = overview
			return nil
		})
	}
	_ = group.Wait() // Each error is kept with its cluster.
	return NewFleet(clusters...)
}

// within returns when read does or ctx ends. A kubeconfig's credential plugin takes no context, and may never return.
func within(ctx context.Context, read func() (Overview, error)) (Overview, error) {
	var overview Overview
	done := make(chan error, 1)
	go func() {
		var err error
		overview, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return overview, err
	case <-ctx.Done():
		return Overview{}, ctx.Err()
	}
}

// NewFleet compares the operators of several clusters. Two operators are the same if they have a CRD in common, since
// each cluster may have installed it under another name. Those without CRDs are compared by name.
func NewFleet(clusters ...Overview) Fleet {
	matrix, rows := []Spread{}, map[string]int{}
	for _, overview := range clusters {
		for _, o := range overview.All() {
			keys := []string{o.Name}
			if len(o.CRDs) > 0 {
				keys = nil
				for _, crd := range o.CRDs {
					keys = append(keys, crd.Name)
				}
			}
			row := len(matrix)
			if i := slices.IndexFunc(keys, func(key string) bool { _, known := rows[key]; return known }); i >= 0 {
				row = rows[keys[i]]
			} else {
				matrix = append(matrix, Spread{Name: o.Title()})
			}
			if o.Installer == kube.Manager { // A damaged installation is known by its name alone.
				keys = append(keys, o.Name)
			}
			for _, key := range keys {
				if _, known := rows[key]; !known {
					rows[key] = row
				}
			}
			matrix[row].Placements = append(matrix[row].Placements,
				Placement{Context: overview.Context, Version: o.Version, Health: o.Health, Unfinished: o.Unfinished})
		}
	}
	for i := range matrix {
		matrix[i].findSkew()
	}
	slices.SortStableFunc(matrix, func(a, b Spread) int { return cmp.Compare(a.Name, b.Name) })
	return Fleet{Clusters: clusters, Matrix: matrix}
}

// findSkew compares the known versions. A tag such as "latest" differs from a version, but is not behind it.
func (s *Spread) findSkew() {
	for _, p := range s.Placements {
		if p.Version == "" {
			continue
		}
		s.Skew = s.Skew || s.Newest != "" && strings.TrimPrefix(p.Version, "v") != strings.TrimPrefix(s.Newest, "v")
		isVersion := func(version string) bool { return kube.Lower("0.0.0", version) }
		if s.Newest == "" || kube.Lower(s.Newest, p.Version) || isVersion(p.Version) && !isVersion(s.Newest) {
			s.Newest = p.Version
		}
	}
	for i, p := range s.Placements {
		s.Placements[i].Behind = kube.Lower(p.Version, s.Newest)
	}
}
