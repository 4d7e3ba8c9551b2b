package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
)

// turnTimeout is how long a cluster waits for another's comparison of the same CRDs. It is short, because that other
// cluster may have stopped answering.
const turnTimeout = 3 * time.Second

// comparisons remembers how the CRDs of charts compared with live ones. Parsing and comparing CRDs takes most of a
// survey's time, and most clusters of a fleet have the same ones.
type comparisons struct {
	// turns holds a lock for each digest of a chart's CRDs.
	turns memo.Map[string, chan struct{}]
	// names holds the names of a chart's CRDs as a []string, by their digest.
	names sync.Map
	// drifts holds a predict.Drift, by the digest of both the chart's CRDs and the live ones.
	drifts sync.Map
}

// driftOfCRDs is compareCRDs, but reuses the result of a cluster that has the same CRDs, both shipped and live. shipped
// is the digest from unpackWithoutCRDs.
func (s *survey) driftOfCRDs(ctx context.Context, packed []helm.Packed, shipped string) (predict.Drift, error) {
	if drift, known := s.knownDrift(shipped); known {
		return drift, nil
	}
	turn, _ := s.compared.turns.Get(shipped, func() (chan struct{}, error) { return make(chan struct{}, 1), nil })
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-time.After(turnTimeout):
	}
	var size int64
	for _, p := range packed {
		size += int64(p.Size())
	}
	release, err := s.crdMemory.reserve(ctx, size)
	if err != nil {
		return predict.Drift{}, err
	}
	defer release()
	if drift, known := s.knownDrift(shipped); known {
		return drift, nil
	}
	drift, names, err := s.compareCRDs(ctx, packed)
	if err == nil && len(drift.Unread) == 0 && s.crds != nil {
		s.compared.names.Store(shipped, names)
		s.compared.drifts.Store(shipped+s.digestOfLive(names), drift)
	}
	return drift, err
}

func (s *survey) knownDrift(shipped string) (_ predict.Drift, known bool) {
	if names, known := s.compared.names.Load(shipped); known {
		if drift, known := s.compared.drifts.Load(shipped + s.digestOfLive(names.([]string))); known {
			return drift.(predict.Drift), true
		}
	}
	return predict.Drift{}, false
}

// compareCRDs compares the CRDs in the records' manifests, and those in the base's crds/ folder, with the live ones. It
// also returns their names.
func (s *survey) compareCRDs(ctx context.Context, packed []helm.Packed) (_ predict.Drift, names []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	var records []*helm.Record
	for _, p := range packed {
		r, err := p.Unpack()
		if err != nil {
			return predict.Drift{}, nil, err
		}
		r.Manifest, _ = splitCRDs(r.Manifest)
		records = append(records, r)
	}
	past, err := s.pastOf(records)
	if err != nil {
		return predict.Drift{}, nil, err
	}
	folder, err := past.Current.CRDs()
	if err != nil {
		return predict.Drift{}, nil, err
	}
	for _, crd := range slices.Concat(past.Stored, folder) {
		names = append(names, crd.GetName())
	}
	drift, err := s.findDrift(ctx, past, folder)
	return drift, names, err
}

// splitCRDs divides a manifest into the CRDs and the rest, without parsing it. A CRD that is written in an unusual way
// stays among the rest, which only costs time.
func splitCRDs(manifest string) (crds, rest string) {
	const separator = "\n---\n"
	var definitions, others []string
	for document := range strings.SplitSeq(manifest, separator) {
		hasLine := func(line string) bool { return strings.Contains(document+"\n", "\n"+line+"\n") }
		if hasLine("kind: CustomResourceDefinition") && hasLine("apiVersion: apiextensions.k8s.io/v1") {
			definitions = append(definitions, document)
		} else {
			others = append(others, document)
		}
	}
	return strings.Join(definitions, separator) + "\n", strings.Join(others, separator) + "\n"
}

// digestOfLive returns a digest of the live CRDs with these names, without what differs on every cluster.
func (s *survey) digestOfLive(names []string) string {
	hash := sha256.New()
	for _, name := range names {
		if crd := s.crds[kube.CRDAddress(name).ID]; crd != nil {
			// Package fmt sorts the keys of a map, so equal CRDs print alike.
			fmt.Fprintln(hash, name, crd.Object["spec"], crd.GetLabels(), crd.GetAnnotations())
			for _, entry := range crd.GetManagedFields() {
				fmt.Fprintln(hash, entry.Manager)
			}
		}
	}
	return string(hash.Sum(nil))
}
