package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/gittest"
)

// fluxRepository returns a repository whose folder prod deploys the CRD of cogs through a Flux Kustomization.
func fluxRepository(t *testing.T, crd string) gittest.Repository {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"infra/crd.yaml": crd, "prod/infra.yaml": `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: infra, namespace: flux-system}
spec: {interval: 1h, path: ./infra, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`})
	return repo
}

func TestReviewReadsTheLiveInstancesWithTheReaderRole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(cogs)
	reader, repo := w.asReader(), fluxRepository(t, w.expand(cogs))
	args := []string{"review", filepath.Join(repo.Dir, "prod"), "--against", "main", "--offline", "-o", "json"}
	live := append(slices.Clone(args), "--live")

	repo.Write(map[string]string{"infra/crd.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: a}}"})
	reader.opgrade(2, args...)
	wantText(t, reader.opgrade(0, live...).stdout, "it has no instances")

	w.createCog()
	repo.Write(map[string]string{"infra/crd.yaml": w.expand(replace(cogs, "colour", "color"))})
	reader.opgrade(0, args...)
	f := decode[review.Result](t, reader.opgrade(2, live...).stdout).Findings[0]
	w.wantList("the finding", []string{f.ID, f.Objects[0].String(), f.File},
		"data-loss:cogs.$NS.example.com:spec.colour", "Cog/$NS/one", "infra/crd.yaml")
}

func TestDiffSaysThatItDidNotLookInsideAUnit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	units := filepath.Join(fluxRepository(t, "").Dir, "prod")
	f := finding(t, w.plan(2, "diff", units, units, "--deny", "unchecked"), check.Unchecked, check.Block)
	wantText(t, f.Fix, "opgrade review")
}

// commentHost imitates the comments of one pull request, in the APIs of both GitHub and GitLab.
type commentHost struct {
	sync.Mutex
	bodies, authors []string
	readOnly        bool
}

func (h *commentHost) handler() http.Handler {
	mux := http.NewServeMux()
	list := func(w http.ResponseWriter, _ *http.Request) {
		all := []any{}
		for i, body := range h.bodies {
			all = append(all, map[string]any{
				"id": i, "body": body,
				"user": map[string]any{"login": h.authors[i]}, "author": map[string]any{"username": h.authors[i]},
			})
		}
		_ = json.NewEncoder(w).Encode(all)
	}
	write := func(_ http.ResponseWriter, r *http.Request) {
		var comment struct{ Body string }
		_ = json.NewDecoder(r.Body).Decode(&comment)
		if id, err := strconv.Atoi(r.PathValue("id")); err == nil {
			h.bodies[id] = comment.Body
		} else {
			h.bodies, h.authors = append(h.bodies, comment.Body), append(h.authors, "github-actions[bot]")
		}
	}
	for _, comments := range []string{"/repos/org/fleet/issues/7/comments", "/v4/projects/3/merge_requests/7/notes"} {
		mux.HandleFunc("GET "+comments, list)
		mux.HandleFunc("POST "+comments, write)
	}
	mux.HandleFunc("PATCH /repos/org/fleet/issues/comments/{id}", write)
	mux.HandleFunc("PUT /v4/projects/3/merge_requests/7/notes/{id}", write)
	mux.HandleFunc("GET /v4/user", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"username": "github-actions[bot]"}`)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.Lock()
		defer h.Unlock()
		if r.Header.Get("Authorization") != "Bearer test-token" || h.readOnly && r.Method != http.MethodGet {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func TestTheReviewScriptKeepsOneCommentUpToDate(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("jq"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs jq on the PATH; set CI to insist")
	}
	origin := fluxRepository(t, replace(cogs, "$NS", "shop"))
	origin.Git("checkout", "-b", "change")
	origin.Commit(map[string]string{"infra/crd.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"})
	script, err := filepath.Abs("../../examples/gitops/review.sh")
	expect.NoError(t, err)
	self, _ := os.Executable() // Under the name opgrade, this program is the real one: see TestMain.
	program := filepath.Join(t.TempDir(), "opgrade")
	expect.NoError(t, os.Symlink(self, program))

	for _, test := range []struct{ name, variables, artifact, annotation string }{
		{
			name: "GitHub", artifact: "summary", annotation: "::error file=",
			variables: "GITHUB_BASE_REF=main GITHUB_API_URL=$URL GITHUB_REPOSITORY=org/fleet OPGRADE_PULL_REQUEST=7 " +
				"GITHUB_STEP_SUMMARY=summary",
		},
		{
			name: "GitLab", artifact: "opgrade-code-quality.json",
			variables: "GITLAB_CI=true CI_API_V4_URL=$URL/v4 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main " +
				"CI_MERGE_REQUEST_PROJECT_ID=3 CI_MERGE_REQUEST_IID=7",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			const imitation = "<!-- opgrade review default -->"
			host := &commentHost{bodies: []string{imitation}, authors: []string{"someone"}}
			server := httptest.NewServer(host.handler())
			defer server.Close()
			clone := t.TempDir()
			origin.Git("clone", "--depth=1", "file://"+origin.Dir, clone)
			run := func(status int, verdict string, args ...string) string {
				t.Helper()
				cmd := exec.CommandContext(t.Context(), script, args...)
				cmd.Dir, cmd.Env = clone, append(strings.Fields(replace(test.variables, "$URL", server.URL)),
					"PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "OPGRADE="+program, "OPGRADE_TOKEN=test-token")
				out, _ := cmd.CombinedOutput()
				host.Lock()
				defer host.Unlock()
				if cmd.ProcessState.ExitCode() != status || len(host.bodies) != 2 || host.bodies[0] != imitation ||
					!strings.HasPrefix(host.bodies[1], "## "+verdict) {
					t.Fatalf("%v, with the comments %q\n%s", cmd.ProcessState, host.bodies, out)
				}
				return string(out)
			}
			wantText(t, run(2, "Blocked.", "prod"), test.annotation)
			artifact, err := os.ReadFile(filepath.Join(clone, test.artifact))
			expect.NoError(t, err)
			wantText(t, string(artifact), "data-loss")
			run(0, "Can go ahead", "prod", "--accept", "data-loss")
			run(1, "The review failed.", "missing")

			host.Lock()
			host.readOnly = true
			host.Unlock()
			wantText(t, run(2, "The review failed.", "prod"), "Could not comment")
		})
	}
}
