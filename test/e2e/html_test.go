package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
)

// wantOnePage checks that a command's output is one page and nothing else.
func wantOnePage(t *testing.T, out string) {
	t.Helper()
	if strings.LastIndex(out, "<!DOCTYPE html>") != 0 || !strings.HasSuffix(strings.TrimSpace(out), "</html>") {
		t.Errorf("the output is not one page:\n%s", out)
	}
}

func TestAWalkIsOnePage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	releases := chain("1.0.0", "1.1.0", "1.2.0", "2.0.0")
	releases[2].pairs = []string{colour, ""}
	w.walk(0, "apply", releases, "--version", "1.0.0")
	w.createCog()

	catalog := w.file(w.catalogOf(releases...))
	page := w.opgrade(1, applyCommand("--catalog", catalog, "--package", "cog", "-o", "html")...).stdout
	wantOnePage(t, page)
	for _, want := range []string{"1.0.0 → 1.1.0", "1.1.0 → 1.2.0", "covers 2 of 3 hops", "--accept data-loss"} {
		wantText(t, page, want)
	}
}

func TestPagesHoldNoSecretValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old, next := w.file(loginSecret("hunter-old")), w.file(loginSecret("hunter-new"))
	check := func(args ...string) {
		t.Helper()
		page := w.opgrade(0, append(args, "-o", "html")...).stdout
		wantOnePage(t, page)
		wantText(t, page, "login</bdi>")
		if strings.Contains(page, "hunter") || strings.Contains(page, base64.StdEncoding.EncodeToString([]byte("hunter"))) {
			t.Errorf("%s shows a Secret's value:\n%s", args[0], page)
		}
	}
	check(applyCommand(old)...)
	w.kubectl("patch", "secret/login", "-p", `{"stringData":{"mine":"hunter-live"}}`)
	check("diff", old, next)
	check(applyCommand(next)...)
	check("rollback", "op", "--dry-run")
	check("uninstall", "op", "--dry-run")
}
