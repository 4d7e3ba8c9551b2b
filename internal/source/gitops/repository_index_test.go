package gitops

import (
	"errors"
	"fmt"
	"testing"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAnIndexIsParsedAgainOnlyForANewQuestionOrNewContent(t *testing.T) {
	c := &cache{dir: t.TempDir()}
	open := func(version string) *repositoryIndex {
		return newRepositoryIndex(c, "", fmt.Appendf(nil, "entries: {a: [{version: %s, urls: [%[1]s.tgz]}]}", version))
	}
	wantRef := func(index *repositoryIndex, want string) {
		t.Helper()
		ref, _, err := index.find("a", "1.x")
		expect.NoError(t, err)
		expect.Equal(t, ref, want)
		index.save()
	}
	wantRef(open("1.0.0"), "1.0.0.tgz")
	wantRef(open("1.1.0"), "1.1.0.tgz")

	again := open("1.0.0")
	again.parse = func() (chart.RepositoryIndex, error) { return chart.RepositoryIndex{}, errors.New("parsed") }
	wantRef(again, "1.0.0.tgz")
	_, _, err := again.find("a", "1.0.0")
	expect.Error(t, err, "parsed")
}
