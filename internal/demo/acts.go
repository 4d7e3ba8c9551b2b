package demo

// The exit statuses that the script expects.
const done = 0

func (s *stage) play() {
	s.keepEdits()
}

func (s *stage) keepEdits() {
	s.narrate("A Widget operator was installed the usual way, and people have made Widgets.")
	s.kubectl("create", "-f", "widget-1.0.0.yaml")
	s.kubectl("wait", "--for=condition=Established", "crd/widgets.example.opgrade.dev")
	s.kubectl("create", "-f", "widgets.yaml")

	s.narrate("An administrator gave it more memory, and a flag.")
	s.kubectl("-n", "widget-system", "set", "resources", "deployment/widget-operator", "--requests=memory=256Mi")
	s.kubectl("-n", "widget-system", "patch", "deployment/widget-operator", "--type=json",
		"-p", `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--zap-devel"}]`)

	s.narrate("Release 1.1.0 respells every flag. The plan tells its changes from the edits, and keeps both.")
	s.opgrade(done, "plan", "widget", "widget-1.1.0.yaml", "--base", "widget-1.0.0.yaml")
	s.opgrade(done, "apply", "widget", "widget-1.1.0.yaml", "--base", "widget-1.0.0.yaml", "--yes")

	s.narrate("What kubectl installed became revision 1, so even this first upgrade can be undone. The edits stay.")
	s.opgrade(done, "rollback", "widget", "--yes")
	s.opgrade(done, "history", "widget")
	s.opgrade(done, "status", "widget")
}
