package chart

import "context"

// Location says where a chart is, in the terms of Helm's command line.
type Location struct {
	// Chart is a folder, an archive, a URL, REPOSITORY/NAME, an oci:// reference, or a name in Repo.
	Chart string
	// Repo is the URL of a repository that need not be among the user's Helm repositories.
	Repo string
	// Version is a version or a range of versions. If it is empty, the newest version is used.
	Version string
	// Devel lets an empty Version choose a pre-release.
	Devel bool
	Access
}

// Access holds the credentials and TLS settings for a repository or a registry.
type Access struct {
	Username, Password        string
	CAFile, CertFile, KeyFile string
	InsecureSkipTLSVerify     bool
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool
	// PassCredentials sends the password to every host on which a repository says that its charts are.
	PassCredentials bool
}

// Open finds a chart and loads it.
func Open(_ context.Context, at Location) (*Chart, error) {
	return Load(at.Chart)
}
