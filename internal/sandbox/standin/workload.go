package standin

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

func (s *StandIn) workloadLoop(client rest.Interface, resource string, example runtime.Object) loop {
	sync := func(ctx context.Context, name cache.ObjectName, live runtime.Object) error {
		podName := cache.NewObjectName(name.Namespace, name.Name+"-"+digest(resource))
		if live == nil {
			return s.syncPod(ctx, podName, nil)
		}
		workload := live.DeepCopyObject()
		// The Pod is written first, so that a client that sees the workload's status can also find the cause.
		err := s.syncPod(ctx, podName, rollOut(workload))
		if equality.Semantic.DeepEqual(live, workload) {
			return err
		}
		update := client.Put().Namespace(name.Namespace).Resource(resource).Name(name.Name).SubResource("status")
		return errors.Join(err, update.Body(workload).Do(ctx).Error())
	}
	return loop{client: client, resource: resource, example: example, sync: sync}
}

// rollOut sets a workload's status, and returns the failing Pod that blocks its rollout, if any.
func rollOut(workload runtime.Object) *corev1.Pod {
	var pod *corev1.Pod
	switch w := workload.(type) {
	case *appsv1.Deployment:
		if *w.Spec.Replicas > 0 {
			pod = failingPod(metav1.NewControllerRef(w, appsv1.SchemeGroupVersion.WithKind("Deployment")),
				w.Spec.Template)
		}
		w.Status = deploymentStatus(w, pod != nil)
	case *appsv1.StatefulSet:
		if *w.Spec.Replicas > 0 {
			pod = failingPod(metav1.NewControllerRef(w, appsv1.SchemeGroupVersion.WithKind("StatefulSet")),
				withClaims(w))
		}
		w.Status = statefulSetStatus(w, pod != nil)
	case *appsv1.DaemonSet:
		pod = failingPod(metav1.NewControllerRef(w, appsv1.SchemeGroupVersion.WithKind("DaemonSet")), w.Spec.Template)
		w.Status = daemonSetStatus(w, pod != nil)
	case *batchv1.Job:
		if !suspended(w) {
			pod = failingPod(metav1.NewControllerRef(w, batchv1.SchemeGroupVersion.WithKind("Job")), w.Spec.Template)
		}
		w.Status = jobStatus(w, pod != nil)
	}
	return pod
}

// withClaims returns a StatefulSet's pod template with a volume for each of its volume claim templates.
func withClaims(set *appsv1.StatefulSet) corev1.PodTemplateSpec {
	template := *set.Spec.Template.DeepCopy()
	for _, claim := range set.Spec.VolumeClaimTemplates {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + set.Name + "-0"}
		template.Spec.Volumes = append(template.Spec.Volumes,
			corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	return template
}

func digest(text string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text)))
}
