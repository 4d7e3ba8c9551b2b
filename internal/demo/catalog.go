package demo

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

const widgetPackage = "widget"

type fields = map[string]any

// publisher serves the example operator's releases as a file-based catalog on the loopback interface.
type publisher struct {
	url    string
	server *http.Server
	// entries and bundles are the channel entries and bundles published so far. content is the resulting catalog.
	entries, bundles []any
	content          atomic.Pointer[[]byte]
}

func newPublisher() (*publisher, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &publisher{url: "http://" + listener.Addr().String() + "/catalog.json"}
	p.content.Store(new([]byte))
	serve := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(*p.content.Load()) // This fails only if the client has disconnected.
	}
	p.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(serve)}
	go func() { _ = p.server.Serve(listener) }() // It ends when the server is closed.
	return p, nil
}

func csvName(version string) string { return widgetPackage + ".v" + version }

// add publishes a version, which replaces the first of the earlier ones and skips the others.
func (p *publisher) add(version string, earlier ...string) error {
	objects, err := bundleOf(version)
	if err != nil {
		return err
	}
	entry, skips := fields{"name": csvName(version)}, []string{}
	for i, other := range earlier {
		if i == 0 {
			entry["replaces"] = csvName(other)
		} else {
			skips = append(skips, csvName(other))
		}
	}
	entry["skips"] = skips
	properties := []fields{{"type": "olm.package", "value": fields{"packageName": widgetPackage, "version": version}}}
	for _, o := range objects {
		data, encodeErr := json.Marshal(o)
		err = errors.Join(err, encodeErr)
		properties = append(properties, fields{"type": "olm.bundle.object", "value": fields{"data": data}})
	}
	p.entries = append(p.entries, entry)
	p.bundles = append(p.bundles, fields{
		"schema":     "olm.bundle",
		"package":    widgetPackage,
		"name":       csvName(version),
		"properties": properties,
	})

	var content bytes.Buffer
	for _, document := range append([]any{
		fields{"schema": "olm.package", "name": widgetPackage, "defaultChannel": "stable"},
		fields{"schema": "olm.channel", "package": widgetPackage, "name": "stable", "entries": p.entries},
	}, p.bundles...) {
		err = errors.Join(err, json.NewEncoder(&content).Encode(document))
	}
	p.content.Store(new(content.Bytes()))
	return err
}

// bundleOf converts a release to an OLM bundle by moving the Deployment and its permissions into a CSV.
func bundleOf(version string) ([]fields, error) {
	document, err := releases.Manifest(version)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Decode(csvName(version), bytes.NewReader(document))
	if err != nil {
		return nil, err
	}
	install := fields{}
	packed := []fields{{
		"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion",
		"metadata": fields{"name": csvName(version)},
		"spec": fields{
			"version": version, "installModes": []fields{{"type": "AllNamespaces", "supported": true}},
			"install": fields{"strategy": "deployment", "spec": install},
		},
	}}
	for _, o := range objects {
		switch kube.TypeOf(o) {
		case kube.Deployment:
			kube.Map(o.Object, "spec")["progressDeadlineSeconds"] = 2 // Make the broken release fail quickly.
			install["deployments"] = []fields{{"name": o.GetName(), "label": o.GetLabels(), "spec": o.Object["spec"]}}
		case kube.ClusterRole:
			install["clusterPermissions"] = []fields{{"serviceAccountName": o.GetName(), "rules": o.Object["rules"]}}
		case kube.Namespace, kube.ServiceAccount, kube.ClusterRoleBinding:
		default:
			packed = append(packed, o.Object)
		}
	}
	return packed, nil
}
