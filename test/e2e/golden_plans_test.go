package e2e

// goldenAccess is an operator's account and permissions, and a Secret whose value must stay out of the golden files.
const goldenAccess = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: operator}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: $NS}]
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: first}}
`

// goldenPlans are the cases of TestGoldenPlans. Their digests also cover the manifests that they share with other
// tests, such as operator. To change one of those manifests, first give these cases a copy of it.
var goldenPlans = []goldenPlan{
	{
		name: "install", digest: "6b1499ed9e76edc02084779696049a67",
		prepare: func(g goldenWorld) []string {
			return g.planCommand(knobDefinition(knobVersion("v1", withColour)), goldenAccess, operator)
		},
	},
	{
		name: "adopt", digest: "bb4f70f22d8d61fb87e909e6151eaf22",
		prepare: func(g goldenWorld) []string {
			base := g.create(configMap("settings", "level: info"), operator)
			return append(g.planCommand(configMap("settings", "level: info"), operatorAt("2.0.0")), "--base", base)
		},
	},
	{
		name: "edit-and-conflict", digest: "c98667c16c58977c6b06aa839b61e405", status: 2,
		prepare: func(g goldenWorld) []string {
			g.apply(goldenAccess, operator)
			g.addFlag("deployment/operator", "--debug")
			g.kubectl("set", "resources", "deployment/operator", "--requests=memory=256Mi")
			access := replace(goldenAccess, "verbs: [get]", "verbs: [get, list]", "first", "second")
			return g.planCommand(access, operatorAt("2.0.0", "64Mi", "128Mi"))
		},
	},
	{
		name: "recreate", digest: "af78fa04571f29ed35a1931b025d3fee",
		prepare: func(g goldenWorld) []string {
			g.apply(operator)
			return append(g.planCommand(operatorAt("2.0.0", "{app: operator}", "{app: manager}")), "--accept", "recreate")
		},
	},
	{
		name: "prune", digest: "dcbda06c20b9a6fd1d6aa2447ca7bee8",
		prepare: func(g goldenWorld) []string {
			g.apply(knobDefinition(knobVersion("v1", withColour)), configMap("settings", "level: info"), operator)
			return g.planCommand(operatorAt("2.0.0"))
		},
	},
	{
		name: "data-loss", digest: "e356417feadaf6f3b500d396161674b1", status: 2,
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			return g.planCommand(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0"))
		},
	},
	{
		name: "rollback", digest: "0bc6ff3eb9fd3b4ffd7b0b2ba55688c4",
		prepare: func(g goldenWorld) []string {
			g.apply(configMap("old", "level: info"), operator)
			g.apply(configMap("new", "level: info"), operatorAt("2.0.0"))
			g.kubectl("scale", "deployment/operator", "--replicas=3")
			return []string{"rollback", "op", "--dry-run"}
		},
	},
	{
		name: "rename", digest: "23128af31f4658ff61ba13c4336b56a0",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			return g.planCommand(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0"), renameRules)
		},
	},
	{
		name: "rename-rollback", digest: "fc7b79dc2334782b0eff125d160c7ace",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			g.apply(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0"), renameRules)
			return []string{"rollback", "op", "--dry-run"}
		},
	},
	{
		name: "storage", digest: "9d1b2d7f5c066bca3e9ab4ede973aaa7",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1alpha1")
			return g.planCommand(knobDefinition(knobVersion("v1", withColour)), operatorAt("2.0.0"))
		},
	},
	// This command has no --expect, and its plan has no digest.
	{
		name: "migrate-storage",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1alpha1")
			g.apply(knobDefinition(knobVersion("v1", withColour), knobVersion("v1alpha1", withColour)), operatorAt("2.0.0"))
			g.knobsAt("v1")
			return []string{"instances", "migrate-storage", knobs, "--dry-run"}
		},
	},
	{
		name: "uninstall", digest: "648e84aa6a15199706c9e6c591c455cb",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			return []string{"uninstall", "op", "--dry-run"}
		},
	},
	{
		name: "uninstall-crds", digest: "af901e8526ee894c9025312383d471a4",
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			return []string{"uninstall", "op", "--delete-crds", "--dry-run"}
		},
	},
	// Each run generates a new certificate for the bundle's webhook, which must not change the digest.
	{
		name: "bundle-install", digest: "b9a132c640db26d0e53f204836a3d971",
		prepare: func(g goldenWorld) []string {
			return []string{"plan", "op", g.bundle(withWebhook("1.0.0"))}
		},
	},
	{
		name: "bundle-upgrade", digest: "37902dd7c4d67bc5135e477de5cb85f3",
		prepare: func(g goldenWorld) []string {
			g.opgrade(0, applyCommand(g.bundle(cogRelease{version: "1.0.0"}))...)
			return []string{"plan", "op", g.bundle(cogRelease{version: "1.1.0"})}
		},
	},
	{
		name: "diff", digest: "473661d2fe070c1ca7e06ad09966cb52", status: 2,
		prepare: func(g goldenWorld) []string {
			old := g.file(knobDefinition(knobVersion("v1", withColour)), operator)
			next := g.file(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0"))
			return []string{"diff", old, next, "--instances", g.file(knob("v1", "one", "colour: red"))}
		},
	},
	{
		name: "check", digest: "45369895da530d813bdf33fed18ac10a", status: 2,
		prepare: func(g goldenWorld) []string {
			g.installKnobs("v1")
			stricter := replace(withColor, "integer", "integer, maximum: 1")
			return []string{"check", g.file(knobDefinition(knobVersion("v1", stricter)), operatorAt("2.0.0"))}
		},
	},
}
