package migration

import (
	"fmt"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// VersionAnnotation holds the version that an instance's spec is written for. The version is also copied to
// status.version. If the two differ, the higher one is used.
const VersionAnnotation = "opgrade.dev/version"

// parseVersion accepts a leading "v" and a missing minor or patch number.
func parseVersion(text string) (semver.Version, error) {
	version, err := semver.ParseTolerant(text)
	if err != nil {
		return version, fmt.Errorf("%q is not a version such as 1.2.3", text)
	}
	return version, nil
}

// versionOf returns an instance's recorded version, or "" if it has none.
func versionOf(o *unstructured.Unstructured) (string, error) {
	annotated, annotationErr := versionAt(o, "metadata", "annotations", VersionAnnotation)
	reported, statusErr := versionAt(o, "status", "version")
	switch {
	case annotationErr != nil:
		return "", fmt.Errorf("the annotation %s: %w", VersionAnnotation, annotationErr)
	case annotated == "" && statusErr != nil:
		return "", fmt.Errorf("status.version: %w; set the annotation %s", statusErr, VersionAnnotation)
	case annotated == "" || reported != "" && compareVersions(reported, annotated) > 0:
		return reported, nil
	}
	return annotated, nil
}

func versionAt(o *unstructured.Unstructured, path ...string) (string, error) {
	switch value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...); value.(type) {
	case int64, float64: // An unquoted 1.20 has already been parsed as 1.2.
		return "", fmt.Errorf("%v is a number, not a version in quotes", value)
	}
	text := textAt(o, path...)
	if text == "" {
		return "", nil
	}
	if _, err := parseVersion(text); err != nil {
		return "", err
	}
	return text, nil
}

// compareVersions orders versions that are known to parse.
func compareVersions(a, b string) int {
	x, _ := parseVersion(a)
	y, _ := parseVersion(b)
	return x.Compare(y)
}
