package kube

const (
	// Manager is opgrade's field manager and user agent.
	Manager = "opgrade"
	// InstallationLabel names the installation that an object or a revision belongs to.
	InstallationLabel = "opgrade.dev/installation"
	// KeepAnnotation, if set to "true", prevents an object from being pruned.
	KeepAnnotation = "opgrade.dev/keep"
	// CertificateAnnotation marks a Secret that opgrade signed, and the webhook configurations and CRDs
	// whose caBundle comes from it. Its value is the Secret's name.
	CertificateAnnotation = "opgrade.dev/certificate"
)

// InstallationOf returns the installation whose label o carries, or "".
func InstallationOf(o *Object) string {
	return Field[string](o.Object, "metadata", "labels", InstallationLabel)
}

// IsSigned reports whether o is a Secret whose certificate opgrade signed.
func IsSigned(o *Object) bool {
	return TypeOf(o) == Secret && o.GetAnnotations()[CertificateAnnotation] != ""
}
