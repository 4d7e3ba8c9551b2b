package check_test

import (
	"errors"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestADeniedCheckThatCouldNotRunBlocks(t *testing.T) {
	t.Parallel()
	permissions := check.PermissionsUnchecked(errors.New("forbidden")).ID
	type names = []string
	for name, test := range map[string]struct {
		id           string
		deny, accept names
		blocks       bool
	}{
		"permissions":           {id: permissions, deny: names{"permissions"}, blocks: true},
		"one of its findings":   {id: permissions, deny: names{"permissions:ServiceAccount/ops/a"}, blocks: true},
		"another check":         {id: permissions, deny: names{"recreate"}},
		"the warning accepted":  {id: permissions, deny: names{"permissions"}, accept: names{permissions}},
		"the check accepted":    {id: permissions, deny: names{"permissions"}, accept: names{"permissions"}},
		"all unchecked":         {id: permissions, deny: names{"unchecked"}, blocks: true},
		"optional pods":         {id: "unchecked:refused-pods", deny: names{"unchecked"}},
		"optional instances":    {id: "unchecked:retired-field", deny: names{"unchecked"}},
		"optional, by name":     {id: "unchecked:refused-pods", deny: names{"refused-pods"}, blocks: true},
		"optional, by ID":       {id: "unchecked:in-use", deny: names{"unchecked:in-use"}, blocks: true},
		"a requirement":         {id: "unchecked:requirements:package/a", deny: names{"requirements"}, blocks: true},
		"a conversion":          {id: "unchecked:widgets.example.com:conversion", deny: names{"data-loss"}, blocks: true},
		"an unserved version":   {id: "unchecked:widgets.example.com:v1", deny: names{"invalid-instance"}, blocks: true},
		"a dry run":             {id: "unchecked:dry-run:ConfigMap/ops/a", deny: names{"rejected"}, blocks: true},
		"an unrelated dry run":  {id: "unchecked:dry-run:ConfigMap/ops/a", deny: names{"permissions"}},
		"unreadable revisions":  {id: "unchecked:revisions", deny: names{"wrong-source"}, blocks: true},
		"revisions, for state":  {id: "unchecked:revisions", deny: names{"state-mismatch"}, blocks: true},
		"an unsupported server": {id: "unchecked:kubernetes", deny: names{"invalid-instance"}, blocks: true},
	} {
		warning := check.Finding{ID: test.id, Check: check.Unchecked, Severity: check.Warn}
		got := check.Overrides{Deny: test.deny, Accept: test.accept}.Apply([]check.Finding{warning})
		if check.Blocked(got) != test.blocks {
			t.Errorf("%s: got %+v, want blocked = %t", name, got, test.blocks)
		}
	}
}
