package kube

import (
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// Kubernetes is the version of an API server. The zero value means that the version is unknown, in which case the
// server is assumed to behave like the newest Kubernetes.
type Kubernetes struct {
	// Version is the version as the server gives it, such as v1.29.4-eks-1.
	Version string
	// Minor is the N of the Kubernetes 1.N whose rules the server applies, or zero if that is unknown.
	Minor int
}

// KubernetesOf parses the response of the /version endpoint. It ignores a vendor's suffix, which would otherwise make
// v1.30.0-gke.1 a pre-release of 1.30. If the server emulates an older version, Minor is the emulated version.
func KubernetesOf(info version.Info) Kubernetes {
	k := Kubernetes{Version: info.GitVersion}
	for _, text := range []string{
		info.EmulationMajor + "." + info.EmulationMinor, info.GitVersion, info.Major + "." + info.Minor,
	} {
		if v, err := utilversion.ParseGeneric(text); err == nil && v.Major() == 1 {
			k.Minor = int(v.Minor())
			break
		}
	}
	return k
}

// ParseKubernetes parses a version that a person wrote, such as 1.35 or v1.35.2. It completes the version as a server
// would give it, because that is the form that a chart's templates expect.
func ParseKubernetes(text string) (Kubernetes, error) {
	v, err := utilversion.ParseGeneric(text)
	if err != nil || v.Major() != 1 || v.Minor() == 0 || v.Minor() > 999 {
		return Kubernetes{}, fmt.Errorf("%q is not a version of Kubernetes; write it like 1.35", text)
	}
	if full, err := utilversion.ParseSemantic(text); err == nil {
		return Kubernetes{Version: "v" + full.String(), Minor: int(v.Minor())}, nil
	}
	return Kubernetes{Version: fmt.Sprintf("v1.%d.%d", v.Minor(), v.Patch()), Minor: int(v.Minor())}, nil
}

// OlderThan reports whether the server is known to be older than Kubernetes 1.minor.
func (k Kubernetes) OlderThan(minor int) bool { return k.Minor != 0 && k.Minor < minor }

// Ratchets reports whether the server has CRD validation ratcheting, which accepts an update of a custom resource whose
// invalid values are unchanged.
func (k Kubernetes) Ratchets() bool { return !k.OlderThan(30) }

// RatchetsStatus reports whether ratcheting also applies to the status subresource, which Kubernetes added later:
// https://github.com/kubernetes/kubernetes/pull/129506.
func (k Kubernetes) RatchetsStatus() bool { return !k.OlderThan(33) }
