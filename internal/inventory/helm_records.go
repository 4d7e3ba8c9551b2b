package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/text"
)

// maxUnpacked is the packed size of the Helm records that may be examined at once. A record and the live objects that
// it is compared with take up to a hundred times that size.
const maxUnpacked = 1 << 20

// compareTimeout keeps a cluster that stops answering from holding its share of maxUnpacked for long.
const compareTimeout = 45 * time.Second

// readRelease reads a release's records, and compares them with the cluster. With an error, it returns what it has
// found so far.
func (s *survey) readRelease(ctx context.Context, release helmRelease) (facts helmFacts, err error) {
	store := helm.Store{Cluster: s.client, Namespace: release.namespace}
	if facts.history, err = store.History(ctx, release.name); err == nil && len(facts.history) == 0 {
		store.Driver = helm.ConfigMaps
		facts.history, err = store.History(ctx, release.name)
	}
	if err != nil {
		return facts, err
	} else if !facts.history.Installed() {
		return facts, fmt.Errorf("namespace %s has no Helm release %s, so it has left these objects behind",
			release.namespace, release.name)
	}
	base, attempts := facts.history.Current()
	// Older attempts could only show that a value is not an edit, and Flux may have made dozens of them.
	entries := attempts[max(0, len(attempts)-2):]
	if base.Revision != 0 {
		entries = append(helm.History{base}, entries...)
	}
	packed, size := make([]helm.Packed, len(entries)), int64(0)
	for i, e := range entries {
		if packed[i], err = store.Fetch(ctx, release.name, e.Revision); err != nil {
			return facts, err
		}
		size = min(size+int64(packed[i].Size()), maxUnpacked)
	}
	if err := s.unpacked.Acquire(ctx, size); err != nil {
		return facts, err
	}
	defer s.unpacked.Release(size)
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	return facts, s.compare(ctx, packed, &facts)
}

// compare fills in the facts that take a release's records and its live objects. The first record is the base.
func (s *survey) compare(ctx context.Context, packed []helm.Packed, facts *helmFacts) error {
	var definitions, others []*helm.Record
	for _, p := range packed {
		record, err := p.Unpack()
		if err != nil {
			return err
		}
		facts.attempted = Chart{Name: record.Chart.Name(), Version: record.Chart.Metadata.Version}
		facts.chart = cmp.Or(facts.chart, facts.attempted)
		crds, rest := splitCRDs(record)
		definitions, others = append(definitions, crds), append(others, rest)
	}
	past, err := s.pastOf(others)
	if err != nil {
		return err
	}
	facts.version = cmp.Or(runningVersion(past.Stored), past.Current.Chart.AppVersion())
	if s.KubeMinor != 0 {
		facts.risks = s.chartAgainstKubeVersion(past)
	}
	var ofCRDs predict.Drift
	var crdsErr error
	var group sync.WaitGroup
	group.Go(func() { ofCRDs, crdsErr = s.driftOfCRDs(ctx, definitions) })
	ofOthers, err := predict.FindDrift(ctx, s.client, s.apis, past, nil)
	group.Wait()
	facts.addDrift(ofCRDs)
	facts.addDrift(ofOthers)
	return cmp.Or(crdsErr, err)
}

func (f *helmFacts) addDrift(drift predict.Drift) {
	for _, stale := range drift.StaleCRDs {
		f.risks = append(f.risks, Risk{
			Kind: StaleCRD, Details: stale.Details,
			Fix: "upgrade with `opgrade helm upgrade`, which also applies crds/",
			Message: fmt.Sprintf("the CRD %s is missing, or older than in chart %s",
				stale.Objects[0].Name, f.chart.Version),
		})
	}
	for _, edit := range drift.Edits {
		details := text.Shorten(edit.Details, shownDetails)
		f.risks = append(f.risks, Risk{Kind: HelmEdit, Message: edit.Message, Details: details, Fix: edit.Fix})
	}
	if n := len(drift.Unread); n > 0 {
		f.unchecked = append(f.unchecked,
			"the edits of what you may not read: "+text.List([]string{drift.Unread[0].String()}, n))
	}
}

func (s *survey) pastOf(records []*helm.Record) (past predict.Past, _ error) {
	for _, record := range records {
		written, err := record.AsWritten(s.apis.Scope)
		if err != nil {
			return past, err
		}
		past.Add(record, written.Objects)
	}
	return past, nil
}

// splitCRDs returns two copies of a record: one whose manifest has the CRDs, and one whose manifest has the rest. It
// does not parse the manifest. A CRD that is written in an unusual way stays among the rest, which only costs time.
func splitCRDs(record *helm.Record) (crds, rest *helm.Record) {
	const separator = "\n---\n"
	var definitions, others []string
	for document := range strings.SplitSeq(record.Manifest, separator) {
		hasLine := func(line string) bool { return strings.Contains(document+"\n", "\n"+line+"\n") }
		if hasLine("kind: CustomResourceDefinition") && hasLine("apiVersion: apiextensions.k8s.io/v1") {
			definitions = append(definitions, document)
		} else {
			others = append(others, document)
		}
	}
	crds, rest = new(*record), new(*record)
	crds.Manifest, rest.Manifest = strings.Join(definitions, separator)+"\n", strings.Join(others, separator)+"\n"
	return crds, rest
}

// comparisons remembers how the CRDs of charts compared with live ones. Parsing and comparing CRDs takes most of a
// survey's time, and most clusters of a fleet have the same ones. No cluster waits for another's result, because that
// other cluster may have stopped answering.
type comparisons struct {
	// names holds the names of a chart's CRDs as a []string, by the digest of their text.
	names sync.Map
	// drifts holds a predict.Drift, by the digest of both the chart's CRDs and the live ones.
	drifts sync.Map
}

// driftOfCRDs compares the CRDs in the records' manifests, and those in the base's crds/ folder, with the live ones.
func (s *survey) driftOfCRDs(ctx context.Context, records []*helm.Record) (predict.Drift, error) {
	hash := sha256.New()
	for _, r := range records {
		fmt.Fprintln(hash, r.Name, r.Namespace, r.ServerSide(), len(r.Manifest), r.Manifest)
	}
	for _, file := range records[0].Chart.CRDObjects() {
		hash.Write(file.File.Data)
	}
	shipped := string(hash.Sum(nil))
	if names, known := s.compared.names.Load(shipped); known {
		if drift, known := s.compared.drifts.Load(shipped + s.digestOfLive(names.([]string))); known {
			return drift.(predict.Drift), nil
		}
	}
	past, err := s.pastOf(records)
	if err != nil {
		return predict.Drift{}, err
	}
	folder, err := past.Current.CRDs()
	if err != nil {
		return predict.Drift{}, err
	}
	drift, err := predict.FindDrift(ctx, s.client, s.apis, past, folder)
	if err == nil && len(drift.Unread) == 0 && s.crds != nil {
		var names []string
		for _, crd := range slices.Concat(past.Stored, folder) {
			names = append(names, crd.GetName())
		}
		s.compared.names.Store(shipped, names)
		s.compared.drifts.Store(shipped+s.digestOfLive(names), drift)
	}
	return drift, err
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
