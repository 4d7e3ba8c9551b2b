package manifest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestLinkThatLeadsNowhereIsRefused(t *testing.T) {
	for link, target := range map[string]string{"config": "../gone", "b/conf.d": "gone", "loop": "loop"} {
		dir := folder(t, map[string]string{"b/a.yaml": configMap("a")})
		expect.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
		_, err := Reader{}.Release(t.Context(), dir)
		wantError(t, err, link, "cannot be followed")
	}
}

func TestFolderThatCannotBeSearchedIsRefused(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("permissions do not apply to this user")
	}
	for _, mode := range []os.FileMode{0, 0o400} {
		dir := folder(t, map[string]string{"a.yaml": configMap("a"), "b/c/d.yaml": configMap("d")})
		expect.NoError(t, os.Chmod(filepath.Join(dir, "b"), mode))
		_, err := Reader{}.Release(t.Context(), dir)
		expect.NoError(t, os.Chmod(filepath.Join(dir, "b"), 0o700))
		wantError(t, err, "permission denied")
	}
}

func TestSubmoduleThatIsNotCheckedOutIsRefused(t *testing.T) {
	root := folder(t, map[string]string{
		"deploy/a.yaml": configMap("a"), ".gitmodules": "[submodule \"crds\"]\n\tpath = deploy/crds\n",
	})
	dir := filepath.Join(root, "deploy")
	expect.NoError(t, os.Mkdir(filepath.Join(dir, "empty"), 0o755))
	objects, err := Reader{}.Objects(t.Context(), dir)
	wantNames(t, objects, err, "a")

	expect.NoError(t, os.Mkdir(filepath.Join(dir, "crds"), 0o755))
	_, err = Reader{}.Objects(t.Context(), dir)
	wantError(t, err, "crds", "submodule")
}

func TestDownloadWithoutALengthMustEndALine(t *testing.T) {
	whole := configMap("a") + "---\n" + configMap("second")
	cut := whole[:len(whole)-3]
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity") // net/http then ends the body by closing the connection.
		fmt.Fprint(w, map[string]string{"/whole": whole, "/cut": cut}[r.URL.Path])
	})
	objects, err := Reader{}.Objects(t.Context(), url+"/whole")
	wantNames(t, objects, err, "a", "second")
	_, err = Reader{}.Objects(t.Context(), url+"/cut")
	wantError(t, err, "cut off")
	pinned := fmt.Sprintf("%s/cut#sha256=%x", url, sha256.Sum256([]byte(cut)))
	objects, err = Reader{}.Objects(t.Context(), pinned)
	wantNames(t, objects, err, "a", "seco")

	// A release is accepted however it ends, and tells the plan that it may be incomplete.
	for ref, want := range map[string]int{url + "/whole": 1, url + "/cut": 1, pinned: 0} {
		release, err := Reader{}.Release(t.Context(), ref)
		expect.NoError(t, err)
		expect.Equal(t, len(release.Unverified), want)
	}
}
