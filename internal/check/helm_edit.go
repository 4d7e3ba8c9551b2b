package check

// HelmEdit is the check for an edit in a Helm release that plain Helm would undo.
const HelmEdit Name = "helm-edit"
