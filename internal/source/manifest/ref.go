package manifest

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

const stdinRef = "-"

// IsURL reports whether ref is an http or https URL.
func IsURL(ref string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(ref), "://")
	return found && (scheme == "http" || scheme == "https")
}

// Path converts a file URL to a path. It returns any other ref unchanged, including a file URL with a checksum, because
// only Open can verify that.
func Path(ref string) string {
	if path, fragment, err := parseLocal(ref); err == nil && fragment == "" {
		return path
	}
	return ref
}

// parseLocal splits a file URL into its path and fragment. Any other ref is treated as a plain path.
func parseLocal(ref string) (path, fragment string, err error) {
	if !strings.HasPrefix(strings.ToLower(ref), "file:/") {
		return ref, "", nil
	}
	u, err := url.Parse(ref)
	if err != nil || u.Host != "" && !strings.EqualFold(u.Host, "localhost") || u.Path == "" || u.RawQuery != "" {
		return "", "", errors.New("not a local file's URL; write file:///ABSOLUTE/PATH with special characters percent-encoded, or give the path alone")
	}
	if path = filepath.FromSlash(u.Path); filepath.VolumeName(path[1:]) != "" { // As in file:///C:/operator.yaml.
		path = path[1:]
	}
	return path, u.Fragment, nil
}

// Name returns ref in a form that is safe to print and store. It removes a URL's user, password, query and fragment,
// and converts a file URL to its path.
func Name(ref string) string {
	switch ref {
	case stdinRef:
		return "standard input"
	case "":
		return `""`
	}
	if path, _, err := parseLocal(ref); err == nil && path != ref {
		return path
	}
	scheme, rest, found := strings.Cut(ref, "://")
	if !found {
		return ref
	}
	if u, err := url.Parse(ref); err == nil {
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	rest = rest[strings.LastIndex(rest, "@")+1:] // An unescaped password may hold any character.
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}
