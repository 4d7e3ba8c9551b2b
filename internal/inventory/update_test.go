package inventory

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestUsersRepositoryMustHaveTheInstalledVersion(t *testing.T) {
	indexes := map[string]string{
		"/a/index.yaml": "entries: {cog: [{version: 1.0.0}, {version: 1.1.0}, {version: 1.2.0, appVersion: 7.0}, 5]}",
		"/b/index.yaml": "entries: {cog: [{version: 1.1.0}, {version: 9.0.0}]}",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" && strings.HasPrefix(r.URL.Path, "/a/") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, indexes[r.URL.Path])
	}))
	defer server.Close()
	config := filepath.Join(t.TempDir(), "repositories.yaml")
	expect.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `repositories: [
		{name: a, url: "%[1]s/a/", username: me, password: hunter2}, {name: b, url: "%[1]s/b"}, {name: again, url: "%[1]s/b/"}]`,
		server.URL), 0o600))
	t.Setenv("HELM_REPOSITORY_CONFIG", config)
	p := newPublishers(t.Context())

	installed := Chart{Name: "cog", Version: "1.0.0"}
	from, err := p.repositoryWith(installed)
	expect.NoError(t, err)
	update, args, err := p.chartUpdate(from, installed, "")
	expect.NoError(t, err)
	expect.Equal(t, update, Update{Installed: "1.0.0", Newest: "1.2.0", AppVersion: "7.0", Source: server.URL + "/a"})
	expect.Equal(t, args, []string{"a/cog", "--version", "1.2.0"})

	update, _, err = p.chartUpdate(from, Chart{Name: "subchart", Version: "5.0.0"}, "")
	expect.NoError(t, err)
	expect.Equal(t, update.Installed, "")

	_, err = p.repositoryWith(Chart{Name: "cog", Version: "9.0.0"})
	expect.NoError(t, err)
	_, err = p.repositoryWith(Chart{Name: "cog", Version: "1.1.0"})
	expect.Error(t, err, "several of your Helm repositories")
	_, err = p.repositoryWith(Chart{Name: "cog", Version: "0.9.0"})
	expect.Error(t, err, "none of your Helm repositories")
}

func TestNewestChartInARegistry(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	registry := imagetest.Registry(t)
	for _, tag := range []string{"1.0.0", "1.9.0_build", "1.10.0", "2.0.0-rc.1", "latest"} {
		imagetest.Push(t, registry+"/charts/cog:"+tag, empty.Image)
	}
	from := source.Origin{Repository: "oci://" + registry + "/charts", Chart: "cog"}
	update, args, err := newPublishers(t.Context()).chartUpdate(from, Chart{Name: "cog", Version: "1.0.0"}, "<1.10")
	expect.NoError(t, err)
	expect.Equal(t, update, Update{Installed: "1.0.0", Newest: "1.10.0", Allowed: "1.9.0+build", Source: from.Repository})
	expect.Equal(t, args, []string{from.Repository + "/cog", "--version", "1.10.0"})
}
