package demo

import "fmt"

// The exit statuses that the script expects.
const (
	done    = 0
	blocked = 2
)

func (s *stage) play() {
	s.keepEdits()
	s.keepData()
	s.installByPolicy()
	s.upgradeByPolicy()
}

func (s *stage) keepEdits() {
	s.title("1. Your edits survive")
	s.narrate("A Widget operator was installed the usual way, and people have made Widgets.")
	s.kubectl("create", "-f", "widget-1.0.0.yaml")
	s.awaitCRD("widgets.example.opgrade.dev")
	s.kubectl("create", "-f", "widgets.yaml")

	s.narrate("An administrator gave it more memory, and a flag.")
	s.kubectl("-n", "widget-system", "set", "resources", "deployment/widget-operator", "--requests=memory=256Mi")
	s.kubectl("-n", "widget-system", "patch", "deployment/widget-operator", "--type=json",
		"-p", `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--zap-devel"}]`)

	s.narrate("Release 1.1.0 respells every flag. The plan tells its changes from the edits, and keeps both.")
	s.opgrade(done, "apply", "widget", "widget-1.1.0.yaml", "--base", "widget-1.0.0.yaml", "--yes")
}

func (s *stage) keepData() {
	s.title("2. So does your data")
	s.narrate("Release 2.0.0 renames spec.colour. kubectl would apply it without a word, and every colour would be gone.")
	s.opgrade(blocked, "apply", "widget", "widget-2.0.0.yaml", "--yes")

	s.narrate("Release 2.0.1 ships the rule that moves the values. The Widgets are saved first, and bespoke keeps its own image.")
	s.opgrade(done, "apply", "widget", "widget-2.0.1.yaml", "--yes")
	s.showWidgets()
}

func (s *stage) installByPolicy() {
	s.title("3. The same, unattended, from one of OLM's catalogs and without OLM")
	s.narrate("Start again, with opgrade's controller.")
	s.opgrade(done, "uninstall", "widget", "--delete-crds", "--yes")
	s.redirect("controller.yaml", "manifests", "--catalogs")
	s.kubectl("apply", "--server-side", "-f", "controller.yaml")
	s.awaitCRD("operatorpolicies.opgrade.dev")
	s.runController()

	s.narrate("A policy installs 1.0.0. The Widgets come back, and so does the administrator's edit.")
	s.publish("1.0.0")
	s.cat("policy.yaml", fmt.Sprintf(policy, s.publisher.url))
	s.kubectl("create", "-f", "policy.yaml")
	s.await("installed", "widget.v1.0.0")
	s.kubectl("apply", "--server-side", "-f", "widgets.yaml")
	s.kubectl("-n", "widget-system", "set", "resources", "deployment/widget-operator", "--requests=memory=256Mi")
}

func (s *stage) upgradeByPolicy() {
	s.narrate("1.1.0 is published, and waits for a person.")
	s.publish("1.1.0", "1.0.0")
	s.await("pending.reason", "ApprovalRequired")
	s.opgrade(done, "approve", "widget-system/widget", "--to", "widget.v1.1.0", "--yes")
	s.await("installed", "widget.v1.1.0")

	s.narrate("From now on upgrades are automatic. 2.0.0 is published, and is held all the same.")
	s.kubectl("-n", "opgrade-system", "patch", "operatorpolicy/widget", "--type=merge", "-p", `{"spec":{"upgradeApproval":"Automatic"}}`)
	s.publish("2.0.0", "1.1.0")
	s.await("pending.reason", "Held")
	s.opgrade(done, "pending")

	s.narrate("2.0.1 skips it, and goes through with its migration.")
	s.publish("2.0.1", "1.1.0", "2.0.0")
	s.await("installed", "widget.v2.0.1")
	s.showWidgets()

	s.narrate("2.1.0 never starts. It is rolled back, and not tried again. The edit has survived it all.")
	s.publish("2.1.0", "2.0.1")
	s.await("failed.csv", "widget.v2.1.0")
	s.opgrade(done, "history", "widget")
	s.opgrade(done, "status", "widget")
}

func (s *stage) showWidgets() {
	s.kubectl("-n", "shop", "get", "widgets", "-o", "custom-columns=NAME:.metadata.name,COLOR:.spec.color,IMAGE:.spec.image")
}
