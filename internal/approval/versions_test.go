package approval

import "testing"

func TestVersions(t *testing.T) {
	for _, test := range []struct {
		entry, version string
		want           bool
	}{
		{"a.v2", "", true},
		{" a.v1 , a.v2,", "", true},
		{"a.v20", "2.0.0", false},
		{" , ", "2.0.0", false},
		{"2.0.0", "2.0.0", true},
		{"2.x", "2.5.0", true},
		{"2.1.x", "2.2.0", false},
		{">= 1.0.0 < 2.0.0", "1.9.9", true},
		{">=1.0.0 <2.0.0", "2.0.0", false},
		{">=1.0.0 !=1.2.0", "1.2.0", false},
		{"<1.0.0 || >=2.0.0", "2.0.0+build.7", true},
		{">=0.0.0", "", false},
	} {
		versions, err := ParseVersions([]string{test.entry})
		if got := versions.Allows("a.v2", test.version); err != nil || got != test.want {
			t.Errorf("%q allows a.v2 at %q: got %v, %v", test.entry, test.version, got, err)
		}
	}
}

func TestBadVersionsAreRefused(t *testing.T) {
	for _, entry := range []string{">=1.0.0, <2.0.0", ">=1.1", "^1.2.0", "~1.2.0", "*", "a.v1 a.v2", ">=v1.0.0", ">=1.0.0 <", "1.0.0 - 2.0.0", "! 1.0.0"} {
		if _, err := ParseVersions([]string{entry}); err == nil {
			t.Errorf("%q is accepted", entry)
		}
	}
}

func FuzzParseVersions(f *testing.F) {
	for _, seed := range []string{"a.v1,a.v2", ">=1.0.0 <2.x", "1.0.0 || || 2.0.0", "||", "> 1.x.x", "! x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		versions, err := ParseVersions([]string{entry})
		if allows := versions.Allows("a.v1", "1.0.0"); !versions.Limited() || err != nil && allows {
			t.Errorf("%q: limited %v, allows %v, error %v", entry, versions.Limited(), allows, err)
		}
	})
}
