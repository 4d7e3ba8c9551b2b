package kube

import (
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
)

// VersionLabel is the label that Kubernetes recommends for an application's version.
const VersionLabel = "app.kubernetes.io/version"

// VersionOf returns the version of the operator that the objects install. It tries the CSV's version, then the
// app.kubernetes.io/version label, then the operator's image tag, and returns "" if there is none.
func VersionOf(objects []*Object) string {
	for _, o := range objects {
		if version := Field[string](o.Object, "spec", "version"); TypeOf(o) == CSV && version != "" {
			return version
		}
	}
	operator := operatorOf(objects)
	for _, o := range append(operator, objects...) {
		if version := o.GetLabels()[VersionLabel]; version != "" {
			return version
		}
	}
	return OperatorTag(operator)
}

// OperatorTag returns the tag of the operator's image among objects, or "".
func OperatorTag(objects []*Object) string {
	for _, o := range operatorOf(objects) {
		if container := mainContainer(o); container != nil {
			return ImageTag(Field[string](container, "image"))
		}
	}
	return ""
}

// OtherVersion returns the operator version of the live objects if it is known to differ from the version of the
// shipped objects, and "" otherwise. If both sides have an image tag, equal tags mean equal versions, because a version
// label is not always updated together with the image.
func OtherVersion(live, shipped []*Object) string {
	tag, shippedTag := OperatorTag(live), OperatorTag(shipped)
	tagged := tag != "" && shippedTag != ""
	switch version := VersionOf(live); {
	case tagged && tag == shippedTag:
		return ""
	case version != VersionOf(shipped):
		return version
	case tagged:
		return tag
	}
	return ""
}

// operatorOf returns the Deployments, StatefulSets and DaemonSets among objects, ordered by how likely each is to be
// the operator.
func operatorOf(objects []*Object) []*Object {
	var named, deployments, others []*Object
	for _, o := range objects {
		switch t := TypeOf(o); {
		case t == Deployment && soundsLikeOperator(o.GetName()):
			named = append(named, o)
		case t == Deployment:
			deployments = append(deployments, o)
		case t == StatefulSet || t == DaemonSet:
			others = append(others, o)
		}
	}
	return append(append(named, deployments...), others...)
}

// mainContainer returns the container that most likely runs the operator, or nil. It skips sidecars such as
// kube-rbac-proxy, which generators list first.
func mainContainer(o *Object) map[string]any {
	containers := Containers(o)
	for _, c := range containers {
		if soundsLikeOperator(Field[string](c, "name")) {
			return c
		}
	}
	for _, c := range containers {
		if !strings.Contains(Field[string](c, "name"), "proxy") {
			return c
		}
	}
	return nil
}

func soundsLikeOperator(name string) bool {
	return strings.Contains(name, "operator") || strings.Contains(name, "controller") ||
		strings.Contains(name, "manager")
}

// ImageTag returns the tag of an image reference, or "" if it has none.
func ImageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// Lower reports whether version a is known to be lower than b. A tag such as "latest", or a bare
// number that may be a commit, is not comparable.
func Lower(a, b string) bool {
	x, errX := semver.ParseTolerant(a)
	y, errY := semver.ParseTolerant(b)
	dotted := func(v string) bool { return strings.Contains(v, ".") || strings.HasPrefix(v, "v") }
	return errX == nil && errY == nil && dotted(a) && dotted(b) && x.LT(y)
}

// ParseRange parses a version range as OLM does. It checks each alternative first, because the semver library accepts
// an empty alternative and then panics when the range is used.
func ParseRange(text string) (semver.Range, error) {
	for alternative := range strings.SplitSeq(text, "||") {
		if covers, err := semver.ParseRange(alternative); err != nil || covers == nil {
			return nil, fmt.Errorf("%q is not a range of versions, such as >=1.1.0 <3.0.0", text)
		}
	}
	return semver.ParseRange(text)
}
