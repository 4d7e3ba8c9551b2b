package kube

import "strings"

// OperatorRepository returns the image of a workload's main container without its tag or digest.
func OperatorRepository(workload *Object) string {
	image := Field[string](mainContainer(workload), "image")
	name, _, _ := strings.Cut(image, "@")
	return strings.TrimSuffix(name, ":"+ImageTag(image))
}
