package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// MissingReference is the check for service accounts, Services, Secrets and ConfigMaps that the release refers to and
// that will not exist.
const MissingReference Name = "missing-reference"

// referent is what a reference leads to: an object, and a port if that object is a Service.
type referent struct {
	id   kube.ID
	port int64
}

// referenceCheck is one run of the missing-reference check.
type referenceCheck struct {
	in      Input
	reader  Reader
	shipped map[kube.ID]*kube.Object
	removed map[kube.ID]*kube.Object
	// former holds the references of the installed release, each as formerKey gives it.
	former map[kube.Reference]bool
	// err is the first read that failed.
	err error
}

func checkReferences(ctx context.Context, in Input, reader Reader) (Result, error) {
	if !in.changesInstallation() {
		return Result{}, nil
	}
	c := referenceCheck{in: in, reader: reader, shipped: kube.Index(in.After), former: map[kube.Reference]bool{}}
	open, referrers := map[referent][]kube.Reference{}, []kube.ID{}
	for _, o := range in.After {
		for _, r := range kube.References(o) {
			if mustResolve(r) && !c.resolvesInRelease(r) {
				to := referent{r.To, r.Port}
				open[to], referrers = append(open[to], r), append(referrers, r.From)
			}
		}
	}
	if len(open) == 0 {
		return Result{}, nil
	}
	removed, removedErr := removals(ctx, in, reader)
	installed, errs := in.Before, []error(nil)
	if in.Applier != ByOLM {
		installed, errs = getAll(ctx, reader, sortedIDs(referrers))
	}
	if err := cmp.Or(errs...); err != nil { // Without the installed objects, every reference would look new.
		return resultDespite(err, MissingReference, nil), nil
	}
	c.removed, c.err = kube.Index(removed), removedErr
	for _, o := range slices.Concat(installed, removed) {
		for _, r := range kube.References(o) {
			c.former[formerKey(r)] = true
		}
	}
	var findings []Finding
	byName := func(a, b referent) int { return cmp.Or(a.id.Compare(b.id), cmp.Compare(a.port, b.port)) }
	for _, to := range slices.SortedFunc(maps.Keys(open), byName) {
		if problem := c.problem(ctx, to, open[to]); problem != "" {
			findings = append(findings, c.finding(ctx, to, open[to], problem))
		}
	}
	return resultDespite(c.err, MissingReference, findings), nil
}

// mustResolve reports whether this check requires the target of a reference to exist. The names that are exempted below
// are of objects that Kubernetes or OpenShift puts into every namespace.
func mustResolve(r kube.Reference) bool {
	switch r.To.Type() {
	case kube.Service:
		return true
	case kube.ServiceAccount:
		return r.To.Name != "default"
	case kube.Secret, kube.ConfigMap:
		return !r.Optional && r.To.Name != "kube-root-ca.crt" && r.To.Name != "openshift-service-ca.crt"
	default:
		return false
	}
}

// formerKey returns the key by which a reference is compared with those of the installed release. Except for a call to
// a Service, the key omits the referring object, so that a renamed workload's references do not look new.
func formerKey(r kube.Reference) kube.Reference {
	if r.To.Type() != kube.Service {
		r.From = kube.ID{}
	}
	return r
}

func (c *referenceCheck) resolvesInRelease(r kube.Reference) bool {
	if target := c.shipped[r.To]; target != nil {
		return hasPort(target, r.Port)
	}
	generated := (r.To.Type() == kube.Secret || r.To.Type() == kube.ConfigMap) &&
		slices.ContainsFunc(c.in.After, func(o *kube.Object) bool { return kube.IDOf(o) != r.From && generates(o, r.To) })
	return generated || slices.Contains(c.in.Provided, r.To)
}

// hasPort reports whether a Service accepts TCP connections on a port. It is true for every other kind of object.
func hasPort(o *kube.Object, port int64) bool {
	return kube.TypeOf(o) != kube.Service || kube.Field[string](o.Object, "spec", "type") == "ExternalName" ||
		slices.ContainsFunc(kube.Maps(o.Object, "spec", "ports"), func(p map[string]any) bool {
			return p["port"] == port && cmp.Or(kube.Field[string](p, "protocol"), "TCP") == "TCP"
		})
}

// generates reports whether o can be expected to bring a Secret or ConfigMap into being.
func generates(o *kube.Object, id kube.ID) bool {
	if o.GetNamespace() != "" && o.GetNamespace() != id.Namespace {
		return false
	}
	spec := kube.Map(o.Object, "spec")
	switch t := kube.TypeOf(o); {
	case t.IsWorkload():
		return slices.ContainsFunc(kube.Containers(o), func(c map[string]any) bool { return isToldOf(c, id.Name) })
	case t == "Bundle.trust.cert-manager.io":
		return o.GetName() == id.Name
	case id.Type() != kube.Secret:
		return false
	case t == kube.Service:
		return o.GetAnnotations()["service.beta.openshift.io/serving-cert-secret-name"] == id.Name ||
			o.GetAnnotations()["service.alpha.openshift.io/serving-cert-secret-name"] == id.Name
	}
	switch o.GetKind() {
	case "Certificate":
		return spec["secretName"] == id.Name
	case "ExternalSecret", "SealedSecret", "OnePasswordItem":
		return cmp.Or(kube.Field[string](spec, "target", "name"), o.GetName()) == id.Name
	case "VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret":
		return kube.Field[string](spec, "destination", "name") == id.Name
	case "CredentialsRequest":
		return kube.Field[string](spec, "secretRef", "name") == id.Name
	}
	return slices.ContainsFunc(kube.Maps(spec, "secretObjects"), func(s map[string]any) bool { // A SecretProviderClass.
		return s["secretName"] == id.Name
	})
}

// isToldOf reports whether a container is given a name in its command line or environment. That is how a certificate
// Job, or an operator that makes keys for its agents, learns which Secret to create.
func isToldOf(container map[string]any, name string) bool {
	values := slices.Concat(kube.Field[[]any](container, "command"), kube.Field[[]any](container, "args"))
	for _, variable := range kube.Maps(container, "env") {
		values = append(values, variable["value"])
	}
	return slices.ContainsFunc(values, func(value any) bool {
		words, _ := value.(string)
		return slices.Contains(strings.Fields(strings.ReplaceAll(words, "=", " ")), name)
	})
}

// problem says why the references lead nowhere. It returns "" if they do lead somewhere, or if the upgrade is not to
// blame.
func (c *referenceCheck) problem(ctx context.Context, to referent, references []kube.Reference) string {
	isNew := slices.ContainsFunc(references, func(r kube.Reference) bool { return !c.former[formerKey(r)] })
	noPort := fmt.Sprintf("has no port %d", to.port)
	switch removed := c.removed[to.id] != nil; {
	case removed && (to.id.Type() == kube.Secret || to.id.Type() == kube.ConfigMap):
		return "" // The in-use check reports this.
	case removed:
		return "is deleted by the upgrade"
	case c.shipped[to.id] != nil && isNew:
		return noPort
	case c.shipped[to.id] == nil && !isNew:
		return ""
	}
	live, err := c.reader.Get(ctx, to.id)
	switch {
	case err != nil:
		c.err = cmp.Or(c.err, err)
	case c.shipped[to.id] != nil:
		if live != nil && hasPort(live, to.port) {
			return fmt.Sprintf("loses its port %d", to.port)
		}
	case live == nil && c.in.Offline:
		return "is not in the release"
	case live == nil:
		return "is neither in the release nor in the cluster"
	case !hasPort(live, to.port):
		return noPort
	}
	return ""
}

func (c *referenceCheck) finding(
	ctx context.Context, to referent, references []kube.Reference, problem string,
) Finding {
	var referrers []kube.ID
	for _, r := range references {
		referrers = append(referrers, r.From)
	}
	f := Finding{
		ID: NewID(MissingReference, to.id.String()), Check: MissingReference, Severity: Warn,
		Fix: "create it before the upgrade, or correct the reference",
	}.About(sortedIDs(referrers)...)
	effect, proven := "pods that need it cannot start", false
	switch to.id.Type() {
	case kube.ServiceAccount:
		effect, proven = "pods that run as it cannot be created", true
	case kube.Service:
		f.ID = NewID(MissingReference, to.id.String(), strconv.FormatInt(to.port, 10))
		f.Fix = "correct the Service's name, namespace or port where it is called, or add it to the release"
		if former, found := c.formerService(to.id, referrers); found {
			f.Fix = fmt.Sprintf("the installed release calls %s, which this one still has, so the new name may be "+
				"a mistake; choose another version, or correct the name in a copy of the release", former)
		}
		effect, proven = c.effectOfNoService(ctx, to.id, references)
	default:
	}
	if proven && !c.in.Offline {
		f.Severity = Block
	}
	f.Message = fmt.Sprintf("%s %s; %s", to.id, problem, effect)
	return f
}

// formerService returns the one Service that the referrers called before the upgrade, if the release still has it and
// lacks the one that they now call.
func (c *referenceCheck) formerService(now kube.ID, referrers []kube.ID) (kube.ID, bool) {
	var called []kube.ID
	for r := range c.former {
		if slices.Contains(referrers, r.From) && !slices.Contains(called, r.To) {
			called = append(called, r.To)
		}
	}
	if len(called) != 1 || c.shipped[called[0]] == nil || c.shipped[now] != nil {
		return kube.ID{}, false
	}
	return called[0], true
}

// effectOfNoService describes the effect of a missing Service or port, and reports whether requests are certain to
// fail.
func (c *referenceCheck) effectOfNoService(ctx context.Context, id kube.ID, calls []kube.Reference) (string, bool) {
	if !slices.ContainsFunc(calls, func(r kube.Reference) bool { return !r.Optional }) {
		return "the webhooks that call it are skipped", false
	}
	const fail = "the API server's calls to it fail"
	if c.shipped[id] == nil && c.removed[id] == nil && (c.in.Applier == ByOLM || c.operatorMayCreate(ctx, id)) {
		return fail + ", unless the operator sets it up when it starts", false
	}
	return fail, true
}

// operatorMayCreate reports whether the operator could be the one to create a Service. It must run in the Service's
// namespace, because a Service selects pods only there, and it must have the permission.
func (c *referenceCheck) operatorMayCreate(ctx context.Context, service kube.ID) bool {
	neighbours := slices.DeleteFunc(slices.Clone(c.in.After), func(o *kube.Object) bool {
		return !kube.TypeOf(o).IsWorkload() || o.GetNamespace() != service.Namespace
	})
	if len(neighbours) == 0 {
		return false
	}
	roles, readErr := Roles(ctx, c.reader)
	policy, err := rbac.NewPolicy(slices.Concat(roles, c.in.After))
	if err = cmp.Or(readErr, err); err != nil {
		c.err = cmp.Or(c.err, err)
		return true
	}
	held := policy.GrantsOfAny(rbac.Accounts(neighbours))
	return held.In(service.Namespace, "create", schema.GroupResource{Resource: "services"})
}
