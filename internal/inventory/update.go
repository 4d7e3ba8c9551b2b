package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/text"
)

// Update is the newest version of an operator that is on offer. For a chart, the versions are the chart's.
type Update struct {
	Installed string `json:"installed,omitempty"`
	// Newest is empty if it is unknown.
	Newest string `json:"newest"`
	// AppVersion is the operator's version in the newest chart, if the repository says it.
	AppVersion string `json:"appVersion,omitempty"`
	// Allowed is the newest version in the range that Flux, Argo CD or OLM v1 was given, if that is not Newest.
	Allowed  string `json:"allowed,omitempty"`
	Outdated bool   `json:"outdated"`
	// Source says where the versions are published.
	Source string `json:"source,omitempty"`
	// Command plans or checks the upgrade of an outdated operator. It ends in a command of opgrade's, so that the flags
	// which choose the cluster can be appended.
	Command string `json:"command,omitempty"`
	// Reason says why Newest is unknown.
	Reason string `json:"reason,omitempty"`
}

// update looks for the operator's newest version.
func (o *subject) update(ctx context.Context) *Update {
	if o.findUpdate == nil {
		return &Update{Reason: "nothing says where its versions are published"}
	}
	update, err := o.findUpdate(ctx)
	switch {
	case err != nil:
		return &Update{Reason: err.Error()}
	case update.Installed == "":
		return &Update{Reason: "the installed version is unknown; the newest in " +
			update.Source + " is " + update.Newest}
	}
	if update.Outdated = kube.Lower(update.Installed, update.Newest); !update.Outdated {
		update.Command = ""
	}
	return &update
}

// command returns a command line that a shell splits into these words.
func command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.Shell(word)
	}
	return strings.Join(quoted, " ")
}

// checkTemplate returns the command that checks a chart which another tool will apply.
func checkTemplate(release, namespace string, chartArgs []string) string {
	template := slices.Concat([]string{"helm", "template", release}, chartArgs,
		[]string{"-n", namespace, "--include-crds"})
	return command(template...) + " | " + command("opgrade", "check", "-", "-n", namespace)
}

// publishers reads repositories, registries and catalogs, each once however many clusters use it.
type publishers struct {
	// ctx ends the downloads. See NewSurveyor.
	ctx          context.Context
	puller       oci.Puller
	repositories func() ([]chart.Repository, error)
	indexes      memo.Map[string, map[string][]chart.Published]
	tags         memo.Map[string, []chart.Published]
	catalogs     memo.Map[string, *catalog.Catalog]
}

func newPublishers(ctx context.Context) *publishers {
	return &publishers{ctx: ctx, repositories: sync.OnceValues(chart.Repositories)}
}

// PullingWith sets how the Surveyor reaches the registries of catalogs, and returns it. Call it before any survey.
func (s *Surveyor) PullingWith(puller oci.Puller) *Surveyor {
	s.publishers.puller = puller
	return s
}

// versions returns the published versions of a chart.
func (p *publishers) versions(from source.Origin) ([]chart.Published, error) {
	if ref := from.Repository + "/" + from.Chart; oci.IsRef(ref) {
		return p.tags.Get(ref, func() ([]chart.Published, error) { return chart.Tags(p.ctx, ref) })
	}
	index, err := p.indexes.Get(from.Repository, func() (map[string][]chart.Published, error) {
		return chart.Index(p.ctx, from.Repository)
	})
	return index[from.Chart], err
}

// repositoryWith returns the one repository of the user's that has the installed version of a chart.
func (p *publishers) repositoryWith(installed Chart) (source.Origin, error) {
	known, err := p.repositories()
	if err != nil {
		return source.Origin{}, err
	} else if installed.Name == "" {
		return source.Origin{}, errors.New("its chart is unknown")
	}
	has, errs := make([]bool, len(known)), make([]error, len(known))
	var group sync.WaitGroup
	for i, r := range known {
		group.Go(func() {
			var published []chart.Published
			published, errs[i] = p.versions(source.Origin{Repository: r.URL, Chart: installed.Name})
			has[i] = slices.ContainsFunc(published, func(c chart.Published) bool {
				return c.Version == installed.Version
			})
		})
	}
	group.Wait()
	var urls []string
	for i, r := range known {
		if has[i] && !slices.Contains(urls, r.URL) {
			urls = append(urls, r.URL)
		}
	}
	name := installed.Name + " " + installed.Version
	switch err := cmp.Or(errs...); {
	case len(urls) == 1:
		return source.Origin{Repository: urls[0], Chart: installed.Name}, nil
	case len(urls) > 1:
		return source.Origin{}, fmt.Errorf("several of your Helm repositories have %s: %s",
			name, strings.Join(urls, ", "))
	case err != nil:
		return source.Origin{}, fmt.Errorf("no Helm repository of yours that could be read has %s: %w", name, err)
	}
	return source.Origin{}, fmt.Errorf(
		"none of your Helm repositories has %s; add the one that does with `helm repo add`", name)
}

// chartUpdate returns the newest version of a chart, and the arguments that name it on Helm's command line. allowed is
// the range that the installer keeps to, or empty.
func (p *publishers) chartUpdate(from source.Origin, installed Chart, allowed string) (Update, []string, error) {
	published, err := p.versions(from)
	if err != nil {
		return Update{}, nil, err
	}
	update, err := newestOf(published, installed.Version, allowed)
	if err != nil {
		return Update{}, nil, fmt.Errorf("%s has no released version of the chart %s", from.Repository, from.Chart)
	}
	if update.Source = from.Repository; installed.Name != from.Chart {
		update.Installed = "" // The operator's labels name a subchart, whose version says nothing about this chart's.
	}
	args := []string{from.Chart, "--repo", from.Repository}
	known, _ := p.repositories() // Without the list, the URL names the repository.
	if i := slices.IndexFunc(known, func(r chart.Repository) bool { return r.URL == from.Repository }); i >= 0 {
		args = []string{known[i].Name + "/" + from.Chart} // By its name, the repository comes with its credentials.
	} else if oci.IsRef(from.Repository) {
		args = []string{from.Repository + "/" + from.Chart}
	}
	return update, append(args, "--version", update.Newest), nil
}

// newestOf returns the newest of the published versions that is no pre-release, and the newest in a range.
func newestOf(published []chart.Published, installed, allowed string) (Update, error) {
	newest, err := chart.Newest(published, "")
	update := Update{Installed: installed, Newest: newest.Version, AppVersion: newest.AppVersion}
	if inRange, err := chart.Newest(published, allowed); err == nil && inRange != newest {
		update.Allowed = inRange.Version
	}
	return update, err
}

// pkg returns one package of a file-based catalog.
func (p *publishers) pkg(ref, name string) (*catalog.Package, error) {
	content, err := p.catalogs.Get(ref, func() (*catalog.Catalog, error) {
		return catalog.Reader{Puller: p.puller}.Read(p.ctx, ref)
	})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(content.Packages, func(pkg *catalog.Package) bool { return pkg.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("%s has no package %s", content.Source, name)
	}
	return content.Packages[i], nil
}

// headOf returns the version at the head of a channel, or of the default channel if the name is empty.
func headOf(pkg *catalog.Package, name string) (string, error) {
	channel, err := pkg.Channel(name)
	if err != nil {
		return "", err
	}
	head, err := channel.Entry("")
	return head.Version.String(), err
}
