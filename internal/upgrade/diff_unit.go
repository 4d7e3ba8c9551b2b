package upgrade

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// UnitChange is a change to a set of objects that a GitOps tool applies and prunes together. All objects are in their
// namespaces already.
type UnitChange struct {
	// Before and After are the objects on each side. If either has no version, the versions are read from the workloads.
	Before, After source.Release
	// Deleted lists the objects of Before that the tool deletes. It creates those again that are also in After.
	Deleted []kube.ID
	// Retained says, for every other object that only Before has, why the tool leaves it in the cluster.
	Retained map[kube.ID]string
	Pruner   check.Pruner
	// Provided lists the objects that hooks and other units deploy.
	Provided []kube.ID
	// OtherCRDs are the CRDs that other units deploy, which the cluster may not have yet.
	OtherCRDs []*kube.Object
	// Instances are the custom resources that any unit deploys after the change, of the kinds that this one defines.
	Instances Instances
	// Rewritten holds those of the instances that the change adds or edits.
	Rewritten map[*kube.Object]bool
	// Editable has the files of those instances that are written in one, and do not come from a chart.
	Editable kube.Locations
	// Origin names the file or folder that holds a ConfigMap of After, or else gives a command that prints it.
	Origin func(configMap *kube.Object) (name, command string)
	// APIs has the version of Kubernetes, if that is known. With a Cluster, it is all that the cluster serves.
	APIs kube.APIs
	// Cluster, if set, is read for its own instances and state.
	Cluster *cluster.Client
}

// DiffUnit is Diff for a change that a GitOps tool deploys. The plan has no overrides applied, and leaves it to the
// caller to judge deletions of instances and changes of immutable fields, on which the tools differ.
func DiffUnit(ctx context.Context, unit UnitChange) (*plan.Plan, error) {
	apis := kube.Assume(slices.Concat(unit.Before.Objects, unit.After.Objects)).After(unit.Before.Objects)
	apis.Kubernetes = unit.APIs.Kubernetes
	draft := assumedDraft("", unit.Before, unit.After, apis)
	for _, c := range draft.Changes {
		if c.Action == plan.Delete || c.Action == plan.Retain {
			c.Action, c.Reason = plan.Delete, unit.Retained[c.Object]
			if c.Reason != "" {
				c.Action = plan.Retain
			}
		}
	}
	in := unit.checkInput(apis)
	findings, err := unit.checkFiles(ctx, in)
	if err == nil && unit.Cluster != nil {
		in.APIs = unit.APIs.After(unit.OtherCRDs)
		var onCluster check.Result
		onCluster, err = check.Run(ctx, in, onlyReads{live.NewReader(unit.Cluster, unit.APIs, nil)})
		findings = check.Combined(onCluster.Findings, findings)
	}
	if err != nil {
		return nil, err
	}
	unit.addConvertCommands(findings, in.From, in.To)
	p := draft.Finish(plan.Evidence{})
	// The draft's other findings say what opgrade itself would do.
	rejected := slices.DeleteFunc(p.Findings, func(f check.Finding) bool { return f.Check != check.Rejected })
	p.Findings = check.WithoutRepeats(slices.Concat(rejected, findings))
	return p, nil
}

// checkInput describes the change to the checks. The instances count as shipped, because the tool writes them too,
// unless it cannot because their API version is gone. There are no migrators, because neither Flux nor Argo CD runs the
// rules that a release ships.
func (u UnitChange) checkInput(apis kube.APIs) check.Input {
	served := apis.After(u.After.Objects)
	written := slices.DeleteFunc(kube.Without(u.Instances.Objects, u.After.Objects), func(o *kube.Object) bool {
		return !served.Serves(o.GroupVersionKind())
	})
	in := check.Input{
		Operation: check.Upgrade, Applier: check.ByOtherTool, APIs: apis, From: u.Before.Version, To: u.After.Version,
		After:  slices.Concat(u.After.Objects, written),
		Pruned: u.Deleted, PrunedIsComplete: true, Pruner: u.Pruner, Provided: u.Provided,
		Retained: slices.SortedFunc(maps.Keys(u.Retained), kube.ID.Compare),
	}
	if in.From == "" || in.To == "" {
		running := u.Before.Only(func(o *kube.Object) bool { return kube.TypeOf(o).IsWorkload() })
		running.Version = kube.VersionOf(running.Objects)
		in.From, in.To = comparableVersions(running, u.After)
	}
	if len(u.Before.Objects) == 0 {
		in.Operation = check.Install
	}
	return in
}

// checkFiles runs the checks on a cluster that holds Before and the instances.
func (u UnitChange) checkFiles(ctx context.Context, in check.Input) ([]check.Finding, error) {
	in.Offline, in.Before, in.Locations = true, u.Before.Objects, u.Instances.Locations
	var existing, rewritten []*kube.Object
	for _, o := range u.Instances.Objects {
		// An instance that moves to a new API version together with its CRD cannot be read with the old CRD.
		if !u.Rewritten[o] || in.APIs.Serves(o.GroupVersionKind()) {
			existing = append(existing, o)
		}
		if u.Rewritten[o] {
			rewritten = append(rewritten, o)
		}
	}
	found, err := check.Run(ctx, in, check.NewFiles(slices.Concat(existing, kube.Without(in.Before, u.Instances.Objects))))
	return append(found.Findings, check.RefusedManifests(ctx, in, rewritten, found.Findings)...), err
}

// onlyReads is a Reader that makes no dry run, because that would hand an untrusted pod to the cluster's webhooks.
type onlyReads struct{ check.Reader }

func (onlyReads) DryRunPod(context.Context, *corev1.Pod) (string, error) {
	return "", errors.New("a review only reads the cluster, and makes no dry run")
}
