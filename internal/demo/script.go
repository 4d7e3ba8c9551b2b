package demo

import "fmt"

// The exit statuses that the script expects.
const (
	done    = 0
	blocked = 2
)

func (r *runner) runScript() {
	r.keepEdits()
	r.keepData()
	r.installByPolicy()
	r.upgradeByPolicy()
	r.upgradeHelmRelease()
}

func (r *runner) keepEdits() {
	r.title("1. Your edits survive")
	r.narrate("A Widget operator was installed the usual way, and people have made Widgets.")
	r.kubectl("create", "-f", "widget-1.0.0.yaml")
	r.awaitCRD("widgets.example.opgrade.dev")
	r.kubectl("create", "-f", "widgets.yaml")

	r.narrate("An administrator gave it more memory, and a flag.")
	r.kubectl("-n", "widget-system", "set", "resources", "deployment/widget-operator", "--requests=memory=256Mi")
	r.kubectl("-n", "widget-system", "patch", "deployment/widget-operator", "--type=json",
		"-p", `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--zap-devel"}]`)

	r.narrate("Release 1.1.0 respells every flag. The plan tells its changes from the edits, and keeps both.")
	r.opgrade(done, "apply", "widget", "widget-1.1.0.yaml", "--base", "widget-1.0.0.yaml", "--yes")
}

func (r *runner) keepData() {
	r.title("2. So does your data")
	r.narrate("Release 2.0.0 renames spec.colour. kubectl would apply it without a word, and every colour would be gone.")
	r.opgrade(blocked, "apply", "widget", "widget-2.0.0.yaml", "--yes")

	r.narrate("Release 2.0.1 ships the rule that moves the values. The Widgets are saved first, and bespoke keeps its own image.")
	r.opgrade(done, "apply", "widget", "widget-2.0.1.yaml", "--yes")
	r.showWidgets()
}

func (r *runner) installByPolicy() {
	r.title("3. The same, unattended, from one of OLM's catalogs and without OLM")
	r.narrate("Start again, with opgrade's controller.")
	r.opgrade(done, "uninstall", "widget", "--delete-crds", "--yes")
	r.redirect("controller.yaml", "manifests", "--catalogs")
	r.kubectl("apply", "--server-side", "-f", "controller.yaml")
	r.awaitCRD("operatorpolicies.opgrade.dev")
	r.runController()

	r.narrate("A policy installs 1.0.0. The Widgets come back, and so does the administrator's edit.")
	r.publish("1.0.0")
	r.cat("policy.yaml", fmt.Sprintf(policy, r.publisher.url))
	r.kubectl("create", "-f", "policy.yaml")
	r.await("installed", "widget.v1.0.0")
	r.kubectl("apply", "--server-side", "-f", "widgets.yaml")
	r.kubectl("-n", "widget-system", "set", "resources", "deployment/widget-operator", "--requests=memory=256Mi")
}

func (r *runner) upgradeByPolicy() {
	r.narrate("1.1.0 is published, and waits for a person.")
	r.publish("1.1.0", "1.0.0")
	r.await("pending.reason", "ApprovalRequired")
	r.opgrade(done, "approve", "widget-system/widget", "--to", "widget.v1.1.0", "--yes")
	r.await("installed", "widget.v1.1.0")

	r.narrate("From now on upgrades are automatic. 2.0.0 is published, and is held all the same.")
	r.kubectl("-n", "opgrade-system", "patch", "operatorpolicy/widget", "--type=merge",
		"-p", `{"spec":{"upgradeApproval":"Automatic"}}`)
	r.publish("2.0.0", "1.1.0")
	r.await("pending.reason", "Held")
	r.opgrade(done, "pending")

	r.narrate("2.0.1 skips it, and goes through with its migration.")
	r.publish("2.0.1", "1.1.0", "2.0.0")
	r.await("installed", "widget.v2.0.1")
	r.showWidgets()

	r.narrate("2.1.0 never starts. It is rolled back, and not tried again. The edit has survived it all.")
	r.publish("2.1.0", "2.0.1")
	r.await("failed.csv", "widget.v2.1.0")
	r.opgrade(done, "history", "widget")
	r.opgrade(done, "status", "widget")
}

func (r *runner) showWidgets() {
	r.kubectl("-n", "shop", "get", "widgets", "-o",
		"custom-columns=NAME:.metadata.name,COLOR:.spec.color,IMAGE:.spec.image")
}
