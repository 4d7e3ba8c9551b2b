// Package manifests renders the manifests that opgrade manifests prints: the controller's own release (Controller),
// and a read-only ClusterRole (Reader).
package manifests

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// DefaultImage is the name of a locally built image. It is not published in any registry.
const DefaultImage = "localhost/opgrade:dev"

// definition is the file with the OperatorPolicy CRD, which is generated from api/v1alpha1.
const definition = "opgrade.dev_operatorpolicies.yaml"

//go:embed *.yaml
var files embed.FS

// Options adjust the manifests.
type Options struct {
	// Namespace is where the controller runs.
	Namespace string
	// Image is DefaultImage if empty.
	Image string
	// OCM adds Open Cluster Management's OperatorPolicy CRD, and makes the controller reconcile it.
	OCM bool
	// Catalogs binds the controller to cluster-admin, which it needs to install operators without OLM.
	Catalogs bool
	// Alerts adds a ServiceMonitor and a PrometheusRule, which need the Prometheus Operator's CRDs.
	Alerts bool
	// InstanceGroups lists the API groups whose instances may be listed. An empty list means all groups. That includes
	// Secrets, because RBAC cannot exclude a group.
	InstanceGroups []string
}

// Controller returns the controller's release, in an order in which kubectl can create the objects.
func Controller(options Options) ([]*kube.Object, error) {
	objects, err := definitions(options.OCM)
	if err != nil {
		return nil, err
	}
	names := []string{"controller.yaml", "permissions.yaml"}
	if options.Alerts {
		names = append(names, "monitoring.yaml")
	}
	rest, err := render(options, names...)
	return label(append(objects, rest...)), err
}

// Reader returns an unbound ClusterRole with the permissions that opgrade check and opgrade pending need.
func Reader(options Options) ([]*kube.Object, error) {
	objects, err := render(options, "reader.yaml")
	return label(objects), err
}

func (o Options) validate() error {
	if len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return fmt.Errorf("%q is not a namespace's name", o.Namespace)
	}
	if strings.ContainsAny(o.Image, " \t\r\n") {
		return fmt.Errorf("%q is not an image's name", o.Image)
	}
	for _, group := range o.InstanceGroups {
		if len(validation.IsDNS1123Subdomain(group)) > 0 || !strings.Contains(group, ".") {
			return fmt.Errorf("%q is not the API group of a CRD, such as cert-manager.io", group)
		}
	}
	return nil
}

func render(options Options, names ...string) ([]*kube.Object, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	options.Image = cmp.Or(options.Image, DefaultImage)
	if len(options.InstanceGroups) == 0 {
		options.InstanceGroups = []string{"*"}
	}
	quote := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}
	templates, err := template.New("").Funcs(template.FuncMap{"quote": quote, "include": include}).ParseFS(files, names...)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	for _, name := range names {
		stream.WriteString("---\n")
		if err := templates.ExecuteTemplate(&stream, name, options); err != nil {
			return nil, err
		}
	}
	return manifest.Decode("the controller's manifests", &stream)
}

// include returns a YAML file as one line of JSON, without running it as a template.
func include(name string) (string, error) {
	text, err := files.ReadFile(name)
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	return string(text), err
}

func label(objects []*kube.Object) []*kube.Object {
	for _, o := range objects {
		labels := o.GetLabels()
		if labels == nil {
			labels = map[string]string{}
		}
		labels["app.kubernetes.io/name"] = kube.Manager
		o.SetLabels(labels)
	}
	return objects
}
