package bundle

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// mount is a place where operators expect OLM to put the certificate.
type mount struct{ volume, folder, certificate, key string }

func mountCertificate(template map[string]any, s server) {
	// The pods restart on a new certificate, since not every operator watches the files.
	annotationsOf(template)[fingerprintAnnotation] = s.keys.fingerprint()
	pod := kube.Map(template, "spec")
	for _, m := range []mount{
		{"webhook-cert", "/tmp/k8s-webhook-server/serving-certs", corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
		{"apiservice-cert", "/apiserver.local.config/certificates", "apiserver.crt", "apiserver.key"},
	} {
		m.clear(pod)
		overrideBy("name", pod, "volumes", fieldsOf(&corev1.Volume{Name: m.volume, VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: s.secret, Items: []corev1.KeyToPath{
				{Key: corev1.TLSCertKey, Path: m.certificate}, {Key: corev1.TLSPrivateKeyKey, Path: m.key},
			}},
		}}))
		for _, container := range kube.Maps(pod, "containers") {
			overrideBy("name", container, "volumeMounts", fieldsOf(&corev1.VolumeMount{Name: m.volume, MountPath: m.folder, ReadOnly: true}))
		}
	}
}

// clear removes the mounts in m's way. Their volumes go too unless still in use, because they
// tend to name a Secret that nobody will make, and the pod would wait for it forever.
func (m mount) clear(pod map[string]any) {
	displaced := map[string]bool{}
	containers := kube.Maps(pod, "containers")
	for _, container := range containers {
		remove(container, "volumeMounts", func(name string, fields map[string]any) bool {
			clashes := name == m.volume || path.Clean(kube.Field[string](fields, "mountPath")) == m.folder
			displaced[name] = displaced[name] || clashes
			return clashes
		})
	}
	for _, container := range slices.Concat(containers, kube.Maps(pod, "initContainers")) {
		for _, kept := range kube.Maps(container, "volumeMounts") {
			delete(displaced, kube.Field[string](kept, "name"))
		}
	}
	remove(pod, "volumes", func(name string, _ map[string]any) bool { return displaced[name] })
}
