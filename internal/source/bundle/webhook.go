package bundle

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/kube"
)

// certificateSuffix is appended to a Service's name to form the name of its certificate Secret.
const certificateSuffix = "-cert"

// server holds the names of the Service and the Secret for a Deployment's webhooks and APIs, and the Secret's keys.
type server struct {
	service, secret string
	keys            keys
}

// serve adds the Service, Secret, webhook configurations and APIServices for what one Deployment serves, and mounts the
// certificate in the Deployment.
func (r *renderer) serve(deployment *kube.Object) error {
	webhooks := slices.DeleteFunc(slices.Clone(r.csv.Spec.Webhooks), func(w webhook) bool {
		return w.DeploymentName != deployment.GetName()
	})
	apis := r.csv.apisOf(deployment.GetName())
	if len(webhooks) == 0 && len(apis) == 0 {
		return nil
	}
	s := server{service: serviceName(deployment.GetName())}
	s.secret = s.service + certificateSuffix
	service, err := r.service(s.service, deployment, webhooks, apis)
	if err != nil {
		return err
	}
	if s.keys, err = r.keysFor(s.secret); err != nil {
		return err
	}
	r.put(service)
	r.put(s.keys.secret(r.Namespace, s.secret))
	mountCertificate(kube.Map(deployment.Object, "spec", "template"), s)
	for _, w := range webhooks {
		if w.Type == operatorsv1alpha1.ConversionWebhook {
			r.convertWith(w, s)
			continue
		}
		plain := r.admission(w, s)
		longer := plain.DeepCopy()
		longer.SetName(plain.GetName() + "." + r.Namespace + "." + r.csv.operator())
		chosen, err := r.choose([]*kube.Object{plain}, []*kube.Object{longer})
		if err != nil {
			return err
		}
		r.put(chosen[0])
	}
	r.aggregate(apis, deployment, s)
	return nil
}

func serviceName(deployment string) string {
	const suffix = "-service"
	name := strings.ReplaceAll(deployment, ".", "-")
	return name[:min(len(name), validation.DNS1035LabelMaxLength-len(suffix))] + suffix
}

func webhookName(w webhook) string { return strings.TrimSuffix(w.GenerateName, "-") }

func servicePort(containerPort int32) int32 { return cmp.Or(containerPort, 443) }

func (r *renderer) service(
	name string, deployment *kube.Object, webhooks []webhook, apis []ownedAPI,
) (*kube.Object, error) {
	for _, a := range apis { // An API's port is like that of a webhook without a targetPort.
		webhooks = append(slices.Clip(webhooks), webhook{GenerateName: a.apiServiceName(), ContainerPort: a.ContainerPort})
	}
	var ports []any
	targets := map[int32]intstr.IntOrString{}
	for _, w := range webhooks {
		number := servicePort(w.ContainerPort)
		port := corev1.ServicePort{Name: strconv.Itoa(int(number)), Port: number, TargetPort: intstr.FromInt32(number)}
		if w.TargetPort != nil {
			port.TargetPort = *w.TargetPort
		}
		if other, taken := targets[port.Port]; taken && other != port.TargetPort {
			return nil, fmt.Errorf("%q: another webhook sends port %d to a different targetPort", w.GenerateName, port.Port)
		}
		targets[port.Port] = port.TargetPort
		ports = appendDistinct(ports, fieldsOf(&port))
	}
	selector := runtime.DeepCopyJSON(kube.Map(deployment.Object, "spec", "selector", "matchLabels"))
	return newObject(kube.Service, r.Namespace, name,
		map[string]any{"spec": map[string]any{"selector": selector, "ports": ports}}), nil
}

func (r *renderer) clientConfig(w webhook, s server) map[string]any {
	service := map[string]any{
		"namespace": r.Namespace, "name": s.service, "port": int64(servicePort(w.ContainerPort)), "path": "/",
	}
	if w.WebhookPath != nil && *w.WebhookPath != "" {
		service["path"] = *w.WebhookPath
	}
	return map[string]any{"service": service, "caBundle": base64.StdEncoding.EncodeToString(s.keys.trusted)}
}

// admission returns the webhook configuration for an admission webhook, limited to the watched namespaces.
func (r *renderer) admission(w webhook, s server) *kube.Object {
	var selector *metav1.LabelSelector
	if len(r.targets) > 0 {
		selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: r.targets},
		}}
	}
	t, fields := kube.ValidatingWebhooks, fieldsOf(new(w.GetValidatingWebhook(r.Namespace, selector, nil)))
	if w.Type == operatorsv1alpha1.MutatingAdmissionWebhook {
		t, fields = kube.MutatingWebhooks, fieldsOf(new(w.GetMutatingWebhook(r.Namespace, selector, nil)))
	}
	fields["name"], fields["clientConfig"] = webhookName(w), r.clientConfig(w, s)
	o := newObject(t, "", webhookName(w), map[string]any{"webhooks": []any{fields}})
	annotationsOf(o.Object)[kube.CertificateAnnotation] = s.secret
	return o
}

// convertWith configures the CRDs that w converts to call the server s.
func (r *renderer) convertWith(w webhook, s server) {
	for _, name := range w.ConversionCRDs {
		crd := r.index[kube.CRDAddress(name).ID]
		mapAt(crd.Object, "spec")["conversion"] = map[string]any{
			"strategy": "Webhook",
			"webhook": map[string]any{
				"clientConfig":             r.clientConfig(w, s),
				"conversionReviewVersions": fieldsOf(&w)["admissionReviewVersions"],
			},
		}
		annotations := annotationsOf(crd.Object)
		annotations[kube.CertificateAnnotation] = s.secret
		// These annotations are often left over from the operator's kustomization, and would make a CA injector
		// overwrite the caBundle.
		delete(annotations, "cert-manager.io/inject-ca-from")
		delete(annotations, "cert-manager.io/inject-ca-from-secret")
		delete(annotations, "service.beta.openshift.io/inject-cabundle")
	}
}
