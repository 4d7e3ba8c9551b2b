package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/text"
)

// Location says where a chart is, in the terms of Helm's command line.
type Location struct {
	// Chart is a folder, an archive, a URL, REPOSITORY/NAME, an oci:// reference, or a name in Repo.
	Chart string
	// Repo is the URL of a repository that need not be among the user's Helm repositories.
	Repo string
	// Version is a version or a range of versions. If it is empty, the newest version is used. As in Helm, it has no
	// effect on a folder, an archive or a URL.
	Version string
	// Devel lets an empty Version choose a pre-release.
	Devel bool
	Access
}

// Open finds a chart as Helm would, and loads it.
func Open(ctx context.Context, at Location) (*Chart, error) {
	at.Chart, at.Version = manifest.Path(strings.TrimSpace(at.Chart)), strings.TrimSpace(at.Version)
	_, statErr := os.Stat(at.Chart)
	switch {
	case at.Chart == "":
		return nil, errors.New("the chart's name is empty; is a shell variable unset?")
	case oci.IsRef(at.Repo):
		at.Chart = strings.TrimSuffix(at.Repo, "/") + "/" + at.Chart
		return pull(ctx, at)
	case at.Repo != "":
		return repository{URL: at.Repo, Access: at.Access}.open(ctx, at.Chart, at)
	case statErr == nil || filepath.IsAbs(at.Chart) || strings.HasPrefix(at.Chart, "."):
		return Load(at.Chart)
	case oci.IsRef(at.Chart):
		return pull(ctx, at)
	}
	known, err := at.repositories()
	if err != nil {
		return nil, err
	}
	if manifest.IsURL(at.Chart) {
		owner := repository{URL: at.Chart}
		if i := slices.IndexFunc(known, func(r repository) bool { return r.holds(at.Chart) }); i >= 0 {
			owner = known[i]
		}
		return owner.with(at.Access).download(ctx, at.Chart, "")
	}
	repo, name, _ := strings.Cut(at.Chart, "/")
	if i := slices.IndexFunc(known, func(r repository) bool { return r.Name == repo }); i >= 0 && name != "" {
		return known[i].with(at.Access).open(ctx, name, at)
	}
	return nil, fmt.Errorf("%s: no such folder or archive, and not REPOSITORY/NAME of one of your Helm repositories; "+
		"check the path, add the repository with `helm repo add`, or give its URL as --repo", manifest.Name(at.Chart))
}

// Is reports whether a source looks like a chart and not like manifests or a bundle. It uses no network, so it cannot
// tell for an oci:// reference, and reports false.
func Is(ref string) bool { return Paths{}.IsChart(ref) }

// IsChart is like Is, for the repositories that these settings list.
func (p Paths) IsChart(ref string) bool {
	ref = manifest.Path(ref)
	info, err := os.Stat(ref)
	switch {
	case err == nil && info.IsDir():
		// A folder that is also a kustomization is built as one.
		return hasFile(ref, "Chart.yaml") && !slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(),
			func(name string) bool { return hasFile(ref, name) })
	case err == nil || manifest.IsURL(ref):
		return strings.HasSuffix(manifest.Name(ref), ".tgz") || strings.HasSuffix(manifest.Name(ref), ".tar.gz")
	}
	known, _ := p.repositories() // Without a readable list, the source is taken for a path.
	return slices.ContainsFunc(known, func(r repository) bool { return strings.HasPrefix(ref, r.Name+"/") })
}

// choose returns the version that Helm would choose: the one spelt exactly as asked, or else the newest in the range.
func (at Location) choose(versions []string) (string, error) {
	if at.Version != "" && slices.Contains(versions, at.Version) {
		return at.Version, nil
	}
	newest := "*"
	if at.Devel {
		newest = ">0.0.0-0"
	}
	wanted, err := semver.NewConstraint(cmp.Or(at.Version, newest))
	if err != nil {
		return "", fmt.Errorf("%q is not a version or a range; write it like 1.2.3 or ^1.2", at.Version)
	}
	var parsed []*semver.Version
	for _, version := range versions {
		if v, err := semver.NewVersion(version); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	var available []string
	for _, v := range parsed {
		if wanted.Check(v) {
			return v.Original(), nil
		}
		available = append(available, v.Original())
	}
	list := cmp.Or(text.First(available, 5), "none")
	if at.Version == "" {
		return "", fmt.Errorf("the chart has no released version (it has %s); give --version or --devel", list)
	}
	return "", fmt.Errorf("no version matches %s; the chart has %s", at.Version, list)
}
