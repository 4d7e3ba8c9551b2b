package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// uncheckedHealth returns the finding that says what the health test cannot see, with the user's overrides applied.
func uncheckedHealth(overrides check.Overrides, message string) check.Finding {
	return overrides.Apply([]check.Finding{{
		ID: check.NewID(check.Unchecked, "health-test"), Check: check.Unchecked, Severity: check.Warn,
		Objects: []kube.ID{}, Message: message, Fix: "ask for the permissions, or watch the operator by other means",
	}})[0]
}

// checkAccess adds a finding to a plan if the user may not read all that the health test needs. That is asked while
// planning, so that --deny unchecked stops the rollout before its first write.
func checkAccess(ctx context.Context, client *cluster.Client, overrides check.Overrides, p *upgrade.Plan) error {
	missing, err := client.MissingPermissions(ctx, neededFor(p.Operator())...)
	if len(missing) == 0 {
		return err
	}
	var lists []string
	for _, permission := range missing {
		at := permission.At
		if at.Namespace != "" {
			lists = append(lists, at.Resource+" in "+at.Namespace)
		} else {
			lists = append(lists, at.Resource+"."+at.Group)
		}
	}
	const shown = 5
	finding := uncheckedHealth(overrides,
		"the health test will be incomplete: you may not list "+strings.Join(text.Shorten(lists, shown), ", "))
	p.Findings = check.Overrides{}.Apply(append(p.Findings, finding)) // Without overrides, Apply only sorts.
	p.Blocked = check.Blocked(p.Findings)
	return nil
}

// neededFor returns the permissions that the health test needs beyond those of the upgrade.
func neededFor(operator upgrade.Operator) []cluster.Permission {
	var needed []cluster.Permission
	for _, target := range operator.Targets {
		at := kube.Address{ID: kube.ID{Kind: "Pod", Namespace: target.At.Namespace}, Version: "v1", Resource: "pods"}
		pods := cluster.Permission{Verb: "list", At: at}
		if target.At.Type().IsWorkload() && !slices.Contains(needed, pods) {
			needed = append(needed, pods)
		}
	}
	for _, at := range operator.KindsAfter {
		needed = append(needed, cluster.Permission{Verb: "list", At: at})
	}
	return needed
}

// denied returns an error if the test has missed something, and the user has denied that.
func (m *monitor) denied() error {
	missed := strings.Join(sets.List(m.unchecked), "; ")
	finding := uncheckedHealth(m.request.Overrides, missed)
	if missed == "" || finding.Severity != check.Block {
		return nil
	}
	return fmt.Errorf("%s; to go on without that, pass --accept %s", missed, finding.ID)
}

// notes returns what the test has not covered.
func (m *monitor) notes() []string {
	notes := sets.List(m.unchecked)
	if len(m.operator.Targets) == 0 {
		notes = append(notes, "the operator's health is unchecked: the release has no workload")
	}
	return notes
}
