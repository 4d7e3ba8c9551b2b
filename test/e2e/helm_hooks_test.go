package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestHelmHookWithAGeneratedNameRunsOncePerRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	job := hookJob("migrate-", "hook", `"pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-failed`)
	hooks := chartFiles{"templates/hook.yaml": replace(job, "name: migrate-", "generateName: migrate-")}
	w.helmUpgrade(0, operatorChart("1.0.0", hooks), "--no-wait")
	next := append(w.helmUpgradeCommand(operatorChart("2.0.0", hooks)), "--no-wait")
	w.kill(sandboxtest.Once(writeTo("/jobs/"), sandboxtest.CutAfter()), next...)
	w.opgrade(0, next...)
	if jobs := w.kubectl("get", "jobs", "-o", "name"); strings.Count(jobs, "/migrate-") != 2 {
		t.Errorf("two revisions have left these Jobs:\n%s", jobs)
	}
	wantText(t, strings.Join(w.plan(0, next...).Notes, "\n"), "hooks do not run")
}

func TestHelmHooksAreCheckedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	job := hookJob("after", "hook", `"post-install,post-upgrade", helm.sh/hook-delete-policy: hook-failed`)
	chartAt := func(version, hook string) chartFiles {
		return operatorChart(version, chartFiles{"templates/hook.yaml": hook})
	}
	w.helmUpgrade(0, chartAt("1.0.0", job), "--no-wait")
	w.helmUpgrade(0, chartAt("1.0.0", job), "--no-wait") // No hook runs, so the Job that is left does not block.

	fresh := replace(job, "name: after", "name: fresh")
	noJobs := w.userWith(readEverything, `{apiGroups: ["", apps, coordination.k8s.io], resources: ["*"], verbs: ["*"]}`)
	for _, c := range []struct {
		user       *world
		hook, want string
	}{
		{user: w, hook: job, want: "kept it from an earlier run"},
		{user: w, hook: replace(fresh, "Never", "Always"), want: "restartPolicy"},
		{user: noJobs, hook: fresh, want: "you lack the permission to create it"},
	} {
		p := c.user.helmUpgrade(2, chartAt("2.0.0", c.hook))
		wantText(t, finding(t, p, check.Rejected, check.Block).Message, c.want)
	}
	w.wantList("statuses", w.helmStatuses(), "deployed")
	noJobs.helmUpgrade(0, chartAt("2.0.0", fresh), "--no-hooks", "--no-wait")
}

func TestHelmRecordOwnsItsSupplement(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil), "--no-wait")
	w.kill(sandboxtest.Once(writeTo("/deployments/"), sandboxtest.CutAfter()),
		w.helmUpgradeCommand(operatorChart("2.0.0", nil))...)
	w.helmUpgrade(0, operatorChart("3.0.0", nil), "--no-wait")
	for _, revision := range []string{"v1", "v2", "v3"} {
		uid := w.kubectl("get", "secret/sh.helm.release.v1.op."+revision, "-o", "jsonpath={.metadata.uid}")
		w.wantField("secret/opgrade.helm.op."+revision, "{.metadata.ownerReferences[*].uid}", uid)
	}
}

func TestHelmFlagsWorkOrAreRefusedWithAReason(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	chart := w.chartOnDisk(operatorChart("1.0.0", nil))
	for _, c := range []struct{ command, flags, refusal string }{
		{command: "upgrade", flags: "--dry-run --atomic --cleanup-on-fail --dependency-update --qps 50 --debug"},
		{command: "upgrade", flags: "--dry-run --force=false --server-side auto"},
		{command: "plan", flags: "--wait --atomic --timeout 10m --history-max 3"},
		{command: "check", flags: "--verify --cleanup-on-fail --burst-limit 200 -l a=b"},
		{command: "upgrade", flags: "--force", refusal: "--accept recreate"},
		{command: "upgrade", flags: "--cleanup-on-fail", refusal: "--atomic"},
		{command: "upgrade", flags: "--verify --keyring keys.gpg", refusal: "helm pull --verify"},
		{command: "plan", flags: "--server-side=false", refusal: "always applies server-side"},
		{command: "check", flags: "--post-renderer ./render", refusal: "opgrade check -"},
	} {
		args := append([]string{"helm", c.command, "op", chart, "--install"}, strings.Fields(c.flags)...)
		if c.refusal == "" {
			w.opgrade(0, args...)
		} else {
			wantText(t, w.opgrade(1, args...).stderr, "is not supported", c.refusal)
		}
	}
	w.wantList("statuses", w.helmStatuses())
}
