package kube

import (
	"regexp"
	"slices"
	"strings"
)

// ImagesToMirror returns, in order, the images of the objects' containers and the images that the objects name for an
// operator to start later. It looks for the latter where Mirrors.Rewrite does.
func ImagesToMirror(objects []*Object) []string {
	images := Images(objects)
	for _, o := range objects {
		if t := TypeOf(o); t != CRD && t != Secret {
			images = appendMentioned(images, "", o.Object)
		}
		for _, container := range Containers(o) {
			for _, variable := range Maps(container, "env") {
				// By convention these variables hold an image, so a short name or a missing tag leaves no doubt.
				if strings.HasPrefix(Field[string](variable, "name"), "RELATED_IMAGE") {
					images = append(images, Field[string](variable, "value"))
				}
			}
		}
	}
	for i, image := range images {
		images[i] = strings.TrimPrefix(image, imageScheme)
	}
	slices.Sort(images)
	return slices.DeleteFunc(slices.Compact(images), func(image string) bool {
		return image == "" || strings.ContainsAny(image, separators+"$")
	})
}

// taggedImage matches a reference with a path, and with a tag or digest. Anything less could be a URL, an address or a
// label's key.
var taggedImage = regexp.MustCompile(
	`^[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)+(:\w[\w.-]*|(:\w[\w.-]*)?@sha256:[0-9a-f]{64})$`)

func appendMentioned(images []string, field string, value any) []string {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			images = appendMentioned(images, name, child)
		}
	case []any:
		for _, child := range v {
			images = appendMentioned(images, field, child)
		}
	case string:
		if !mayHoldImages(field) {
			break
		}
		for word := range strings.FieldsFuncSeq(v, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if field == "image" || taggedImage.MatchString(strings.TrimPrefix(word, imageScheme)) {
				images = append(images, word)
			}
		}
	}
	return images
}

func mayHoldImages(field string) bool {
	return field == "args" || field == "command" || field == "value" || strings.HasSuffix(strings.ToLower(field), "image")
}

// imageScheme precedes the name of an image that something other than the kubelet pulls, such as a Wasm module.
const imageScheme = "oci://"

// separators are the characters that end an image reference within a longer string.
const separators = "=, \t\n\"'"
