package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

const (
	clusterClaimVersion = "cluster.open-cluster-management.io/v1alpha1"
	// rolePrefix starts the label that gives a node a role.
	rolePrefix = "node-role.kubernetes.io/"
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
	all["lookupClusterClaim"] = c.lookupClusterClaim
	all["copyConfigMapData"] = c.copyConfigMapData
	all["getNodesWithExactRoles"] = c.getNodesWithExactRoles
	all["hasNodesWithExactRoles"] = c.hasNodesWithExactRoles
	all["fromSecret"] = func(...string) (string, error) { return "", errSecret() }
	all["copySecretData"] = all["fromSecret"]

	all["toLiteral"] = func(value string) string { return value }
	all["toBool"], all["autoindent"] = toBool, autoindent
	all["fromYaml"], all["toYaml"] = fromYAML, toYAML
	for alias, name := range map[string]string{
		"base64enc": "b64enc", "base64dec": "b64dec", "toInt": "int", "fromYAML": "fromYaml", "toYAML": "toYaml",
		"fromJSON": "fromJson", "toJSON": "toJson", "toRawJSON": "toRawJson",
		"mustFromJSON": "mustFromJson", "mustToJSON": "mustToJson", "mustToRawJSON": "mustToRawJson",
	} {
		all[alias] = all[name]
	}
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

// toBool returns false for text that is not a boolean, as OCM's function does.
func toBool(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}

// autoindent indents every line of text but the first. withIndents supplies the width.
func autoindent(width uint8, text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", int(width))))
}

func fromYAML(text string) (value any, _ error) {
	// This decoder keeps integers as integers, so that a template can compare and print them.
	err := utilyaml.Unmarshal([]byte(text), &value)
	return value, err
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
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
	o, err := c.get("v1", kube.ID{Kind: "ConfigMap", Namespace: namespace, Name: name})
	return kube.Field[string](o, "data", key), err
}

func (c clusterFunctions) fromClusterClaim(name string) (string, error) {
	o, err := c.get(clusterClaimVersion, kube.ID{Kind: "ClusterClaim", Name: name})
	return kube.Field[string](o, "spec", "value"), err
}

// lookupClusterClaim is like fromClusterClaim, but returns "" for a claim that does not exist.
func (c clusterFunctions) lookupClusterClaim(name string) (string, error) {
	if name == "" {
		return "", errors.New("the name of a ClusterClaim is required")
	}
	o, err := c.lookup(clusterClaimVersion, "ClusterClaim", "", name)
	return kube.Field[string](o, "spec", "value"), err
}

func (c clusterFunctions) copyConfigMapData(namespace, name string) (string, error) {
	o, err := c.get("v1", kube.ID{Kind: "ConfigMap", Namespace: namespace, Name: name})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(o["data"])
	return string(text), err
}

// getNodesWithExactRoles lists the nodes that have all of the roles and no other, apart from worker.
func (c clusterFunctions) getNodesWithExactRoles(roles ...string) (map[string]any, error) {
	var labels []string
	for _, role := range roles {
		if strings.TrimSpace(role) != "" {
			labels = append(labels, rolePrefix+role)
		}
	}
	if len(labels) == 0 {
		return nil, errors.New("at least one role is required")
	}
	nodes, err := c.lookup("v1", "Node", "", "", labels...)
	otherRole := func(label string) bool {
		return strings.HasPrefix(label, rolePrefix) && label != rolePrefix+"worker" && !slices.Contains(labels, label)
	}
	items := []any{}
	for _, node := range kube.Maps(nodes, "items") {
		if !slices.ContainsFunc(sortedKeys(kube.Map(node, "metadata", "labels")), otherRole) {
			items = append(items, node)
		}
	}
	return map[string]any{"items": items}, err
}

func (c clusterFunctions) hasNodesWithExactRoles(roles ...string) (bool, error) {
	nodes, err := c.getNodesWithExactRoles(roles...)
	return len(kube.Maps(nodes, "items")) > 0, err
}

// get returns an object that must exist.
func (c clusterFunctions) get(apiVersion string, id kube.ID) (map[string]any, error) {
	o, err := c.lookup(apiVersion, id.Kind, id.Namespace, id.Name)
	if err == nil && (o == nil || id.Name == "") {
		err = fmt.Errorf("%s does not exist", id)
	}
	return o, err
}
