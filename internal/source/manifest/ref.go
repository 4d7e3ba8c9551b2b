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

// Path returns the path that a file URL stands for. Any other ref is returned as it is, and so is a
// file URL with a pin, which only Open can check.
func Path(ref string) string {
	if path, fragment, err := parseLocal(ref); err == nil && fragment == "" {
		return path
	}
	return ref
}

// parseLocal takes a file URL apart. It takes anything else for a path.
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

// Name returns ref as it may be shown and stored: a URL loses its user, password, query and fragment,
// and a file URL becomes its path.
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
