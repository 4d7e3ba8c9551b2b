package gitops

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// remoteBase is a resource that kustomize would download or clone.
type remoteBase struct {
	url           string
	isFile        bool
	dir, revision string
}

var (
	remoteEntry = lazyRegexp(`(?i)^(git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@[^/]*:)`)
	// repositoryEnds split an entry into a repository and a folder in it. The first that matches is used.
	repositoryEnds = []func() *regexp.Regexp{
		lazyRegexp(`^(.*?/_git/[^/]+)/*(.*)$`),
		lazyRegexp(`^(.*?[^:/])//(.*)$`),
		lazyRegexp(`^(.*?\.git)(?:/(.*))?$`),
		lazyRegexp(`^((?:[a-z]+://[^/]+/|[^/]+:)[^/]+/[^/]+)/?(.*)$`),
	}
)

func parseRemoteBase(entry string) (base remoteBase, isRemote bool) {
	if !remoteEntry().MatchString(entry) {
		return remoteBase{}, false
	}
	entry = strings.TrimPrefix(entry, "git::")
	if strings.HasPrefix(entry, "github.com") {
		entry = "https://github.com/" + entry[len("github.com/"):]
	}
	address, query, _ := strings.Cut(entry, "?")
	parameters, _ := url.ParseQuery(query) // The parameters that do parse are enough.
	base = remoteBase{url: address, revision: cmp.Or(parameters.Get("ref"), parameters.Get("version"))}
	if manifest.IsURL(address) && manifest.IsManifest(address) && base.revision == "" {
		return remoteBase{url: entry, isFile: true}, true
	}
	for _, pattern := range repositoryEnds {
		if parts := pattern().FindStringSubmatch(address); parts != nil {
			base.url, base.dir = parts[1], parts[2]
			break
		}
	}
	return base, true
}
