package pending

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/approval/extension"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
)

// reviewExtension prepares the approval for the ClusterExtension that request.Package names.
func reviewExtension(
	ctx context.Context, client *cluster.Client, puller oci.Puller, request installplan.Request,
) (Approval, error) {
	if len(request.To) > 1 {
		return Approval{}, errors.New("a ClusterExtension moves to one version, so give --to once")
	}
	extensions, err := extension.NewClient(ctx, client, puller)
	if err != nil {
		return Approval{}, err
	}
	u, err := extensions.Review(ctx, request.Package, strings.Join(request.To, ""))
	switch {
	case errors.Is(err, extension.ErrInstalled):
		return Approval{}, installplan.ErrAlreadyApproved
	case errors.Is(err, extension.ErrNotFound):
		return Approval{}, fmt.Errorf("%q is neither NAMESPACE/PACKAGE nor a ClusterExtension; see `opgrade pending`",
			request.Package)
	case err != nil:
		return Approval{}, err
	}
	waiting := u.Waiting()
	waiting.Findings = append(waiting.Findings, extension.NotRun(request.Overrides)...)
	request.To = nil // Review has chosen the bundle by it.
	shown := request.Describe(u.Extension.ID(), waiting)
	shown.Installation, shown.Changes, shown.Notes = request.Package, append(shown.Changes, u.Change()), u.Notes
	reviewed := Approval{
		Plan: shown, NeedBackup: upgrade.NeedBackup(u.Impacts),
		Approve: u.Approve, Wait: u.Wait, Next: "OLM installs it now",
	}
	if u.ManagedBy == "" {
		return reviewed, nil
	}
	shown.Steps = shown.Steps[:0]
	shown.Notes = append(shown.Notes, fmt.Sprintf("%s is managed by %s, which would move the pin back. "+
		"opgrade writes nothing; make the change in its source.", u.Extension.ID(), u.ManagedBy))
	patch, err := yaml.Marshal(u.Patch())
	reviewed.SourceChange = string(patch)
	return reviewed, err
}
