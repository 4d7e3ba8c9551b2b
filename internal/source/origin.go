package source

// Origin says where other versions of a release are published. It holds no credentials. The zero value means that
// this is unknown, as it is for a file.
type Origin struct {
	// Repository is the URL of a Helm repository, or the oci:// path under which a registry has the chart.
	Repository string `json:"repository,omitempty"`
	// Chart is the chart's name in Repository.
	Chart string `json:"chart,omitempty"`
	// Catalog is the path, URL or oci:// reference of a file-based catalog.
	Catalog string `json:"catalog,omitempty"`
}
