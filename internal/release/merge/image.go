package merge

import (
	"fmt"
	"slices"
	"strings"
)

// pinsImage reports whether keeping the live value would keep another image than the release's.
func (n node) pinsImage() bool {
	live := imagesIn(n.place, n.live)
	if n.next.value == nil && n.base.value != nil {
		return len(live) > 0 // The release drops this value, as when it renames a container.
	}
	return slices.ContainsFunc(imagesIn(n.place, n.next), func(image string) bool {
		return len(live) > 0 && !slices.Contains(live, image)
	})
}

// imagesIn returns the images in a value. It looks in fields named "image", and in the flags and environment variables
// that tell an operator which images to run.
func imagesIn(p place, x slot) (images []string) {
	for _, name := range fieldNames(x) {
		child := p.fieldPlace(name)
		images = append(images, imagesIn(child, x.field(name, child.shape))...)
	}
	if p.name != argument {
		elements, ok := p.split(x.items(), forms{})
		for i := 0; !ok && i < len(x.items()); i++ {
			elements = append(elements, element{key: p.key, value: x.items()[i]})
		}
		for _, e := range elements {
			images = append(images, imagesIn(p.elementPlace(e), slot{value: e.value})...)
		}
	}
	text, isText := x.value.(string)
	name := p.key
	switch p.name {
	case argument:
		text, isText = strings.Join(flagValue(x.items()), " "), x.value != nil
	case "EnvVar.value":
		name = fmt.Sprint(x.parent["name"])
	}
	looksLikeImage := strings.Contains(strings.ToLower(name), "image") && strings.ContainsAny(text, "/:")
	if isText && (name == "image" || looksLikeImage) {
		images = append(images, text)
	}
	return images
}
