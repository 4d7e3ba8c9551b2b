package e2e

import (
	"encoding/base64"
	"net"
	"strings"
	"testing"
)

func TestBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	for name, c := range map[string]struct{ content, says string }{
		"unparsable":    {operator + "---\na: [", "document 2"},
		"no kind":       {"{apiVersion: v1, metadata: {name: a}}", "kind"},
		"no name":       {"{apiVersion: v1, kind: ConfigMap}", "name"},
		"twice":         {configMap("a", "b: c") + "\n---\n" + configMap("a", "b: d"), "ConfigMap/a"},
		"an error page": {"<!DOCTYPE html>\n<html><body>404</body></html>", "HTML"},
		"empty":         {"# nothing\n---\n", "no objects"},
	} {
		t.Run(name, func(t *testing.T) {
			watched, proxy := w.in(t).proxied(nil)
			wantText(t, watched.opgrade(1, applyCommand(watched.file(c.content))...).stderr, "release.yaml", c.says)
			if writes := proxy.Writes(); len(writes) > 0 {
				t.Errorf("wrote %v", writes)
			}
		})
	}
}

func TestUsage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(operator)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	for says, args := range map[string][]string{
		"usage: opgrade apply NAME SOURCE": {"apply", v1},
		"cannot name an installation":      {"plan", "My_Operator", v1},
		"neither a check":                  {"plan", "op", v1, "--accept", "dataloss"},
		"use keep or take":                 {"plan", "op", v1, "--on-conflict", "ours"},
		"unknown command":                  {"olm", "upgrade"},
		"no such installation":             {"rollback", "op"},
		"pass --yes":                       {"apply", "op", v1},
		"cannot reach the cluster":         {"plan", "op", v1, "--server", "https://" + closed.Addr().String()},
	} {
		wantText(t, w.opgrade(1, args...).stderr, says)
	}
	if r := w.run(t.Context(), operator, applyCommand("-")...); r.status != 0 || w.get(deployment) == nil {
		t.Errorf("from standard input:\n%s", r)
	}
}

func TestSecretValuesAppearInNoOutput(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := func(data string) string {
		return w.file("{apiVersion: v1, kind: Secret, metadata: {name: login}, "+data+"}", operator)
	}
	w.kubectl("apply", "-f", secret("stringData: {password: hunter-one, gone: hunter-gone}"))
	w.kubectl("patch", "secret/login", "-p", `{"stringData":{"password":"hunter-edit","mine":"hunter-mine"}}`)
	v2 := secret("stringData: {password: hunter-two, new: hunter-new}")

	var all strings.Builder
	show := func(status int, args ...string) {
		for _, format := range []string{"text", "json", "markdown"} {
			all.WriteString(w.opgrade(status, append(args, "-o", format)...).String())
		}
	}
	show(2, "plan", "op", v2)
	show(2, "plan", "op", secret("data: {password: 'hunter!bad'}"), "--on-conflict", "take")
	show(2, "plan", "op", secret("stringData: {password: [hunter-list]}"), "--on-conflict", "take")
	show(2, "plan", "op", secret("stringData: {password: hunter-typo}, tpye: x"), "--on-conflict", "take")
	show(0, applyCommand(v2, "--on-conflict", "take")...)
	show(0, "status", "op")
	show(0, "history", "op")
	show(0, "rollback", "op", "--dry-run")
	wantText(t, all.String(), "data.password", "data.mine")
	for _, value := range []string{"hunter", base64.StdEncoding.EncodeToString([]byte("hunter"))} {
		if i := strings.Index(all.String(), value); i >= 0 {
			t.Errorf("a value was printed: %s", all.String()[max(0, i-200):i+len(value)])
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	flag := func(value string) string { return `"--x\e[2J$(reboot)'` + "`" + `\n=` + value + `"]` }
	w.apply(w.file(replace(operator, "info]", "info, "+flag("a"))))
	w.kubectl("apply", "--field-manager=<img src=x>", "-f", w.file(replace(operator, "info]", "info, "+flag("[b](http://example.com)"))))
	v2 := w.file(replace(operator, "info]", "info, "+flag("c")))

	text := w.opgrade(2, "plan", "op", v2).String()
	markdown := w.opgrade(2, "plan", "op", v2, "-o", "markdown").String()
	if strings.Contains(text+markdown, "\x1b") || strings.Contains(markdown, "<img") || strings.Contains(markdown, "[b](") {
		t.Errorf("unescaped:\n%s\n%s", text, markdown)
	}
	wantText(t, text, `--keep $'Deployment/`, `args[--x\x1b[2J$(reboot)\'`)
}

func TestMistakesInASecretAreNamedWithoutItsValues(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for content, says := range map[string]string{
		"stringData: {pin: 8675309}":    `stringData["pin"] must be text`,
		"data: {pin: 'not 8675309!'}":   `data["pin"] is not base64`,
		"stringData: [pin: 'a8675309']": "stringData must be a map",
	} {
		r := w.opgrade(2, applyCommand(w.file("{apiVersion: v1, kind: Secret, metadata: {name: s}, "+content+"}"))...)
		if wantText(t, r.stdout, says); strings.Contains(r.String(), "8675309") {
			t.Errorf("the value shows in:\n%s", r)
		}
	}
}

func TestMistypedFindingIDIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operatorAt("2.0.0")))
	wantText(t, w.opgrade(2, "plan", "op", w.file(operator), "--accept", "downgrade:op").stdout, "No finding has the ID downgrade:op")
}
