package check

// HelmEdit is the check for an edit that opgrade keeps in a Helm release, and that plain Helm would undo.
const HelmEdit Name = "helm-edit"
