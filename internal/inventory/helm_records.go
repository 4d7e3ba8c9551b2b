package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/text"
)

// compareTimeout is when a comparison gives up on a cluster that has stopped answering.
const compareTimeout = 45 * time.Second

// cachedListsMinor is the first Kubernetes 1.N that answers a list from its cache. An older one would read all the
// cluster's Secrets from etcd to find the few that match a selector.
const cachedListsMinor = 31

// listHistories returns the histories of the operators' Helm releases, if one request for all of them is worthwhile.
// A release that is missing from the result is read in its own namespace, and an error is reported then.
func (s *survey) listHistories(ctx context.Context, subjects []*subject) map[types.NamespacedName]helm.History {
	var names []string
	for _, o := range subjects {
		if o.installer == owner.Helm && o.namespace != "" {
			names = append(names, o.name)
		}
	}
	if len(names) < 2 || s.apis.Kubernetes.Minor < cachedListsMinor {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	histories, _ := helm.Histories(ctx, s.client, slices.Compact(names))
	return histories
}

// readRelease reads a release's records, and compares them with the cluster. With an error, it returns what it has
// found so far.
func (s *survey) readRelease(ctx context.Context, release helmRelease) (facts helmFacts, err error) {
	store := helm.Store{Cluster: s.client, Namespace: release.namespace}
	facts.history = s.histories()[types.NamespacedName{Namespace: release.namespace, Name: release.name}]
	if len(facts.history) == 0 {
		facts.history, err = store.History(ctx, release.name)
	}
	if err == nil && len(facts.history) == 0 {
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
	packed := make([]helm.Packed, len(entries))
	for i, e := range entries {
		if packed[i], err = store.Fetch(ctx, release.name, e.Revision); err != nil {
			return facts, err
		}
	}
	err = s.compare(ctx, packed, &facts)
	return facts, err
}

// compare fills in the facts that take a release's records and its live objects. The first record is the base.
func (s *survey) compare(ctx context.Context, packed []helm.Packed, facts *helmFacts) error {
	records, digest, err := s.unpackWithoutCRDs(ctx, packed)
	if err != nil {
		return err
	}
	chartOf := func(r *helm.Record) Chart { return Chart{Name: r.Chart.Name(), Version: r.Chart.Metadata.Version} }
	facts.chart, facts.attempted = chartOf(records[0]), chartOf(records[len(records)-1])
	var ofCRDs predict.Drift
	var crdsErr error
	var group sync.WaitGroup
	group.Go(func() { ofCRDs, crdsErr = s.driftOfCRDs(ctx, packed, digest) })
	ofOthers, err := s.compareManifests(ctx, records, facts)
	group.Wait()
	facts.addDrift(ofCRDs)
	facts.addDrift(ofOthers)
	return cmp.Or(crdsErr, err)
}

// unpackWithoutCRDs returns the records without their CRDs and their charts' files, which are most of their size. The
// digest stands for all that the comparison of their CRDs takes from them.
func (s *survey) unpackWithoutCRDs(
	ctx context.Context, packed []helm.Packed,
) (records []*helm.Record, digest string, _ error) {
	if err := s.decoding.Acquire(ctx, 1); err != nil {
		return nil, "", err
	}
	defer s.decoding.Release(1)
	hash := sha256.New()
	for _, p := range packed {
		r, err := p.Unpack()
		if err != nil {
			return nil, "", err
		}
		crds, rest := splitCRDs(r.Manifest)
		fmt.Fprintln(hash, r.Name, r.Namespace, r.ServerSide(), len(crds), crds)
		for _, file := range r.Chart.CRDObjects() {
			hash.Write(file.File.Data)
		}
		r.Manifest, r.Chart = rest, &helmchart.Chart{Metadata: r.Chart.Metadata}
		records = append(records, r)
	}
	return records, string(hash.Sum(nil)), nil
}

// compareManifests compares the records' manifests with the live objects, and fills in the facts that they hold.
func (s *survey) compareManifests(ctx context.Context, records []*helm.Record, facts *helmFacts) (predict.Drift, error) {
	var size int64
	for _, r := range records {
		size += int64(len(r.Manifest))
	}
	release, err := s.manifestMemory.reserve(ctx, size)
	if err != nil {
		return predict.Drift{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	past, err := s.pastOf(records)
	if err != nil {
		return predict.Drift{}, err
	}
	facts.version = cmp.Or(runningVersion(past.Stored), past.Current.Chart.AppVersion())
	if s.KubeMinor != 0 {
		facts.risks = s.chartAgainstKubeVersion(past)
	}
	return s.findDrift(ctx, past, nil)
}

// findDrift compares a release, and the CRDs of its chart's crds/ folder, with the live objects.
func (s *survey) findDrift(ctx context.Context, past predict.Past, crds []*kube.Object) (predict.Drift, error) {
	timer := time.AfterFunc(stallTimeout, s.stalled)
	installed, err := predict.ReadInstalled(ctx, s.client, s.apis, past, crds, s.listed.find)
	timer.Stop()
	if err != nil {
		return predict.Drift{}, err
	}
	return installed.Drift(), nil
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
