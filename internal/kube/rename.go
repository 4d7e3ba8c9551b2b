package kube

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
)

// Rename says that a release replaces the workload From with To, which is the same workload under another name.
type Rename struct{ From, To ID }

// Renames pairs the workloads that only before has with those that only after has, in the order of after. Two
// workloads are paired only if each resembles the other more than it resembles any third one. Jobs and Pods are never
// paired, because one with a new name is a new task.
func Renames(before, after []*Object) []Rename {
	dropped, added := workloadsNotIn(after, before), workloadsNotIn(before, after)
	var renames []Rename
	for _, to := range added {
		if from := closest(to, dropped); from != nil && closest(from, added) == to {
			renames = append(renames, Rename{From: IDOf(from), To: IDOf(to)})
		}
	}
	return renames
}

// workloadsNotIn returns the workloads among objects that can be renamed and that others lacks.
func workloadsNotIn(others, objects []*Object) []*Object {
	index := Index(others)
	return slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool {
		t := TypeOf(o)
		return !t.RunsContinuously() && t != CronJob || index[IDOf(o)] != nil
	})
}

// closest returns the candidate that resembles a workload most. It returns nil if none does, or if there is a tie.
func closest(workload *Object, candidates []*Object) *Object {
	var found *Object
	best := unrelated
	for _, candidate := range candidates {
		switch r := resemblanceOf(workload, candidate); {
		case r > best:
			found, best = candidate, r
		case r == best:
			found = nil
		}
	}
	return found
}

// resemblance says how strong the evidence is that two workloads are the same one. A higher value is stronger.
type resemblance int

const (
	unrelated resemblance = iota
	samePods
	sameSelector
	sameName
	sameNameAndSelector
)

// resemblanceOf compares two workloads. The components of one operator often share an image or a service account, so
// those count only together with other evidence.
func resemblanceOf(a, b *Object) resemblance {
	if TypeOf(a) != TypeOf(b) || a.GetNamespace() != b.GetNamespace() {
		return unrelated
	}
	name := withoutVersion(a.GetName()) == withoutVersion(b.GetName())
	selects := Map(a.Object, "spec", "selector")
	selector := len(selects) > 0 && reflect.DeepEqual(selects, Map(b.Object, "spec", "selector"))
	image := OperatorRepository(a) != "" && OperatorRepository(a) == OperatorRepository(b)
	containers := slices.Equal(containerNames(a), containerNames(b))
	account := accountName(a) == accountName(b)
	switch {
	case name && selector:
		return sameNameAndSelector
	case name:
		return sameName
	case selector && (image || containers):
		return sameSelector
	case image && containers && account:
		return samePods
	}
	return unrelated
}

// versionInName matches a version such as -v2, .v1.2.0, -1-2-0 or -v1.2.0-rc1. A bare number is not a version, because
// it usually tells shards apart.
var versionInName = regexp.MustCompile(`[.-](v\d+|\d+[.-]\d+)([.-]\d+)*(-?(alpha|beta|rc)[.-]?\d*)?\b`)

func withoutVersion(name string) string { return versionInName.ReplaceAllString(name, "") }

func containerNames(workload *Object) []string {
	var names []string
	for _, container := range Containers(workload) {
		names = append(names, Field[string](container, "name"))
	}
	slices.Sort(names)
	return names
}

// accountName returns the name of a workload's service account, without a version.
func accountName(workload *Object) string {
	var name string
	for _, template := range PodTemplates(workload) {
		pod := Map(template, "spec")
		name = cmp.Or(Field[string](pod, "serviceAccountName"), Field[string](pod, "serviceAccount"))
	}
	return withoutVersion(cmp.Or(name, "default"))
}
