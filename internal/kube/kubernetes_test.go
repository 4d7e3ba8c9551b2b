package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/version"
)

func TestKubernetesOf(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		info                     version.Info
		minor                    int
		ratchets, ratchetsStatus bool
	}{
		{info: version.Info{GitVersion: "v1.29.4-eks-1", Major: "1", Minor: "29+"}, minor: 29},
		{info: version.Info{GitVersion: "v1.30.0-gke.1"}, minor: 30, ratchets: true},
		{info: version.Info{GitVersion: "v1.32.5+k3s1"}, minor: 32, ratchets: true},
		{info: version.Info{GitVersion: "v1.33.0"}, minor: 33, ratchets: true, ratchetsStatus: true},
		{info: version.Info{GitVersion: "v1.34.3", EmulationMajor: "1", EmulationMinor: "31"}, minor: 31, ratchets: true},
		{info: version.Info{GitVersion: "v0.0.0-master+abc", Major: "1", Minor: "29+"}, minor: 29},
		{info: version.Info{GitVersion: "custom"}, ratchets: true, ratchetsStatus: true},
	} {
		got := KubernetesOf(test.info)
		if got.Minor != test.minor || got.Ratchets() != test.ratchets || got.RatchetsStatus() != test.ratchetsStatus {
			t.Errorf("%s: got minor %d, ratchets %t, ratchets status %t; want %d, %t, %t", test.info,
				got.Minor, got.Ratchets(), got.RatchetsStatus(), test.minor, test.ratchets, test.ratchetsStatus)
		}
	}
}

func TestParseKubernetes(t *testing.T) {
	for text, want := range map[string]Kubernetes{
		"1.35":          {Version: "v1.35.0", Minor: 35},
		"1.35.2":        {Version: "v1.35.2", Minor: 35},
		"v1.30.2-gke.1": {Version: "v1.30.2-gke.1", Minor: 30},
		"":              {},
		"35":            {},
		"1.0":           {},
		"2.1":           {},
	} {
		got, err := ParseKubernetes(text)
		if got != want || (err != nil) != (want == Kubernetes{}) {
			t.Errorf("%q: got %v and the error %v, want %v", text, got, err, want)
		}
	}
}
