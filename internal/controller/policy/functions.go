package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Query is a template's request for one object or, if Name is empty, for a list.
type Query struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
	// Labels is the label selector for a list.
	Labels string
}

// Lookup answers a template's query, with nil if the object or its kind does not exist.
type Lookup func(context.Context, Query) (map[string]any, error)

// functions returns the functions that templates may call. They are deterministic, so the same cluster state always
// produces the same spec.
func functions(ctx context.Context, lookup Lookup) template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	for _, name := range []string{
		// These functions depend on randomness or the clock, although Sprig lists them as hermetic.
		"ago", "durationRound", "randInt", "shuffle", "bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		// These functions can allocate unlimited memory from a short template.
		"repeat", "seq", "until", "untilStep",
	} {
		delete(all, name)
	}
	c := clusterFunctions{find: func(q Query) (map[string]any, error) { return lookup(ctx, q) }}
	all["lookup"] = c.lookup
	all["fromConfigMap"] = c.fromConfigMap
	all["fromClusterClaim"] = c.fromClusterClaim
	all["fromSecret"] = func(...string) (string, error) { return "", errSecret() }
	all["toLiteral"] = func(value string) string { return value }
	// Sprig's keys and values return a random order, and each resulting change of the spec would restart the operator.
	all["keys"], all["values"] = sortedKeys, sortedValues
	return all
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

func errSecret() error {
	return errors.New("templates cannot read Secrets; refer to one with valueFrom in subscription.config.env")
}

// clusterFunctions implements the template functions that read objects from the cluster.
type clusterFunctions struct {
	find func(Query) (map[string]any, error)
}

func (c clusterFunctions) lookup(apiVersion, kind, namespace, name string, labels ...string) (map[string]any, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return nil, err
	}
	if version.Group == "" && strings.HasPrefix(strings.ToLower(kind), "secret") {
		return nil, errSecret()
	}
	return c.find(Query{Kind: version.WithKind(kind), Namespace: namespace, Name: name, Labels: strings.Join(labels, ",")})
}

func (c clusterFunctions) fromConfigMap(namespace, name, key string) (string, error) {
	return c.field("v1", kube.ID{Kind: "ConfigMap", Namespace: namespace, Name: name}, "data", key)
}

func (c clusterFunctions) fromClusterClaim(name string) (string, error) {
	return c.field("cluster.open-cluster-management.io/v1alpha1", kube.ID{Kind: "ClusterClaim", Name: name}, "spec", "value")
}

func (c clusterFunctions) field(apiVersion string, id kube.ID, path ...string) (string, error) {
	o, err := c.lookup(apiVersion, id.Kind, id.Namespace, id.Name)
	if err == nil && (o == nil || id.Name == "") {
		err = fmt.Errorf("%s does not exist", id)
	}
	return kube.Field[string](o, path...), err
}
