// Package olm upgrades the Operator Lifecycle Manager itself through the usual pipeline. Start with Prepare.
package olm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

const (
	// Installation is the name under which OLM's revisions are kept.
	Installation = "olm"
	// GitHub is where OLM's releases are published.
	GitHub = "https://github.com/operator-framework/operator-lifecycle-manager/releases/download"

	namespace     = "olm"
	packageServer = "packageserver"
)

// Load reads FROM/VERSION/crds.yaml and olm.yaml. The version's leading v is optional.
func Load(ctx context.Context, from, version string) (source.Release, error) {
	parsed, err := semver.Parse(strings.TrimPrefix(strings.ToLower(version), "v"))
	if err != nil {
		return source.Release{}, fmt.Errorf("%q is not a version of OLM, such as v0.31.0", version)
	}
	var refs []string
	for _, file := range []string{"crds.yaml", "olm.yaml"} {
		if manifest.IsURL(from) {
			base, query, _ := strings.Cut(from, "?")
			refs = append(refs, strings.TrimSuffix(fmt.Sprintf("%s/v%s/%s?%s", strings.TrimSuffix(base, "/"), parsed, file, query), "?"))
		} else {
			refs = append(refs, filepath.Join(from, "v"+parsed.String(), file))
		}
	}
	r, err := manifest.Reader{}.Release(ctx, refs...)
	if err == nil && strings.TrimPrefix(r.Version, "v") != parsed.String() {
		err = fmt.Errorf("%s: this is version %q, not OLM v%s; check --from", r.Source, r.Version, parsed)
	}
	r.Version = "v" + parsed.String()
	return r, err
}

// Prepare turns a request into an upgrade of OLM to the target release. It refuses OpenShift, loads the installed
// version as the base if there is no other base, and makes the apply wait for the package server.
func Prepare(
	ctx context.Context, u *upgrade.Upgrader, load func(version string) (source.Release, error), target source.Release,
	request upgrade.Request,
) (upgrade.Request, error) {
	request.Installation, request.Operation = Installation, plan.Upgrade
	request.Release, request.Await = target, await
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return request, err
	}
	if isOpenShift(apis) {
		return request, errors.New("this cluster is OpenShift, where the platform owns OLM; it is upgraded with the cluster")
	}
	if _, err := u.Log(ctx, Installation); request.Base != nil || !errors.Is(err, upgrade.ErrNotInstalled) && !apierrors.IsForbidden(err) {
		return request, nil // Plan reports any other error.
	}
	installed, err := installedVersion(ctx, u, apis)
	if err != nil || installed == "" {
		return request, err
	}
	base := target
	if strings.TrimPrefix(installed, "v") != strings.TrimPrefix(base.Version, "v") {
		base, err = load(installed)
	}
	if err != nil {
		return request, fmt.Errorf("OLM %s is installed, and its release is needed to tell your edits from its values: "+
			"%w; add it to --from, or pass its files as --base", installed, err)
	}
	request.Base = base
	return request, nil
}

// isOpenShift looks for APIs that only OpenShift serves. The group config.openshift.io alone is no proof, because
// some of its CRDs are also installed on other clusters.
func isOpenShift(apis kube.APIs) bool {
	groups := slices.Clone(apis.Down)
	for kind := range apis.Kinds {
		if kind.Group == "config.openshift.io" && (kind.Kind == "ClusterVersion" || kind.Kind == "ClusterOperator") {
			return true
		}
		groups = append(groups, kind.Group)
	}
	return slices.Contains(groups, "apps.openshift.io") || slices.Contains(groups, "security.openshift.io") ||
		slices.Contains(groups, "project.openshift.io")
}

// installedVersion returns the version of OLM's packageserver CSV, or "" if the cluster has no such CSV.
func installedVersion(ctx context.Context, u *upgrade.Upgrader, apis kube.APIs) (string, error) {
	at, served := apis.Locate(csvAddress().ID, "")
	if !served {
		return "", nil
	}
	csv, err := u.Cluster.Get(ctx, at)
	if csv == nil {
		return "", err
	}
	return kube.Field[string](csv.Object, "spec", "version"), nil
}
