package bundle

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// mount is a location at which operators expect OLM to mount the webhook certificate.
type mount struct{ volume, folder, certificate, key string }

func mountCertificate(template map[string]any, s server) {
	// The annotation restarts the pods when the certificate changes, because not every operator reloads the files.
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
			overrideBy("name", container, "volumeMounts", fieldsOf(&corev1.VolumeMount{
				Name:      m.volume,
				MountPath: m.folder,
				ReadOnly:  true,
			}))
		}
	}
}

// clear removes the volume mounts that have m's name or path. It also removes their volumes unless something else
// mounts them. Such volumes usually refer to a Secret that nothing will create, and the pod would never start.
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
