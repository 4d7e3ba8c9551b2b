package chart

import "testing"

func TestTheFirstPartOfAReferenceIsAlwaysTheRegistry(t *testing.T) {
	for ref, want := range map[string]string{
		"harbor/charts/widget":      "harbor",
		"localhost/widget":          "localhost",
		"example.com:5000/a.b/tool": "example.com:5000",
		"docker.io/team/widget":     "index.docker.io",
		"widget":                    "",
		"/widget":                   "",
		"harbor/Widget":             "",
	} {
		repo, err := parseRepository(ref)
		if (err != nil) != (want == "") || err == nil && repo.RegistryStr() != want {
			t.Errorf("%s is in the registry %q with the error %v, want %q", ref, repo.RegistryStr(), err, want)
		}
	}
}
