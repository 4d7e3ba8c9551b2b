package instance_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

// row is one test case: an instance that an operator of version 3.0.0 reconciles.
type row struct{ state, strategy, owner, version string }

func rows() []row {
	var all []row
	for _, state := range []string{"", "managed", "unmanaged"} {
		for _, strategy := range []string{"", "Merge", "automatic", "Override", "None"} {
			for _, owner := range []string{"nobody", "us", "another"} {
				for _, version := range []string{"", "1.0.0", "3.0.0", "4.0.0"} {
					all = append(all, row{state, strategy, owner, version})
				}
			}
		}
	}
	return all
}

func (r row) name() string {
	return strings.ToLower(strings.Join([]string{cmp.Or(r.state, "unset"), cmp.Or(r.strategy, "unset"), r.owner, cmp.Or(r.version, "new")}, "-"))
}

// want returns what the cluster should hold of an instance that began as before, and whether it is reconciled.
func (r row) want(before state) (stored state, reconciled bool) {
	own, after := cmp.Or(r.version, "3.0.0"), before
	if r.strategy == "Override" {
		after.Image = "gadget:3.0.0"
	}
	switch {
	case r.owner == "another":
		return before, false
	case r.state == "unmanaged":
		return before.settled(own, "Unmanaged"), false
	case own == "4.0.0":
		return before.settled(own, "NewerThanOperator"), true
	case own == "3.0.0":
		return after.settled(own, "Current"), true
	case r.strategy == "None":
		return before.settled(own, "StrategyNone"), true
	}
	after.Colour, after.Color, after.Port = "", "red", ":80"
	return after.settled("3.0.0", "Current"), true
}

func TestStateStrategyOwnerAndVersion(t *testing.T) {
	l := newLab(t)
	owners := map[string]string{"us": l.identity(), "another": "elsewhere.operator"}
	for _, r := range rows() {
		o := l.manifest(r.name(), r.version, "{colour: red, port: '80', image: mine}")
		spec, _ := o.Object["spec"].(map[string]any)
		for field, value := range map[string]string{"managementState": r.state, "upgradeStrategy": r.strategy} {
			if value != "" {
				spec[field] = value
			}
		}
		if owner := owners[r.owner]; owner != "" {
			o.SetLabels(map[string]string{migration.OwnerLabel: owner})
		}
		expect.NoError(t, l.client.Create(t.Context(), o))
	}
	op := l.start("3.0.0")
	op.drain()

	for _, r := range rows() {
		t.Run(r.name(), func(t *testing.T) {
			o := l.get(r.name())
			stored, reconciled := r.want(state{Version: r.version, Colour: "red", Port: "80", Image: "mine"})
			expect.NoError(t, differ("stored", stored, stateOf(o)))
			expect.NoError(t, differ("owner", cmp.Or(owners[r.owner], l.identity()), o.GetLabels()[migration.OwnerLabel]))
			var shown []state
			if stored.Status, stored.Reason = "", ""; reconciled {
				shown = []state{stored}
			}
			expect.NoError(t, differ("shown", shown, op.saw(r.name())))
			if sent := op.sent(r.name()); len(sent) > 2 || r.owner == "another" && len(sent) > 0 {
				t.Errorf("it cost the requests %q", sent)
			}
		})
	}
}

// The forms of one Gadget in each version.
func v1() state { return state{Version: "1.0.0", Colour: "red", Port: "80", Image: "gadget:1.0.0"} }
func v2() state { return state{Version: "2.0.0", Colour: "red", Port: ":80", Image: "gadget:2.0.0"} }
func v3() state { return state{Version: "3.0.0", Color: "red", Port: ":80", Image: "gadget:3.0.0"} }

const v1Spec = "{colour: red, port: '80', image: 'gadget:1.0.0'}"

func (s state) current() state { return s.settled(s.Version, instance.ReasonCurrent) }

func TestUnsetStateWithStrategyNoneIsReconciledAndNotMigrated(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", "{upgradeStrategy: none, colour: red, port: '80', image: 'gadget:1.0.0'}")
	op := l.start("3.0.0")
	op.awaitShown("a", v1())
	l.await("a", v1().settled("1.0.0", "StrategyNone"))

	l.patch("a", "spec: {upgradeStrategy: Merge}")
	l.await("a", v3().current())
	op.awaitShown("a", v1(), v3())
}

func TestUnmanagedInstanceMissesUpgradesAndCatchesUpWithNoRestart(t *testing.T) {
	l := newLab(t)
	l.create("a", "", "{managementState: Unmanaged, colour: red, port: '80'}")
	untouched := state{Colour: "red", Port: "80"}.settled("1.0.0", "Unmanaged")
	first := l.start("1.0.0")
	l.await("a", untouched)
	first.stop()
	op := l.start("3.0.0")
	op.drain()
	l.await("a", untouched)

	l.patch("a", "spec: {managementState: managed}")
	l.await("a", v3().current())
	op.awaitShown("a", v3())
}

func TestUnreadableInstanceSaysWhy(t *testing.T) {
	l := newLab(t)
	op := l.start("3.0.0")
	for i, c := range []struct {
		version, spec, reason, message string
		reconciled                     bool
	}{
		{"1.0.0", "{managementState: unmanged}", instance.ReasonInvalidSetting, `"unmanged"`, false},
		{"1.0.0", "{upgradeStrategy: never}", instance.ReasonInvalidSetting, `"never"`, true},
		{"latest", "{}", instance.ReasonInvalidVersion, `"latest"`, false},
	} {
		name := fmt.Sprint("case", i)
		l.create(name, c.version, c.spec)
		op.drain()
		o := l.get(name)
		got := condition(o, instance.ConditionUpToDate)
		if got["reason"] != c.reason || !strings.Contains(fmt.Sprint(got["message"]), c.message) || stateOf(o).Version != c.version {
			t.Errorf("%s at %s: version %s, condition %v", c.spec, c.version, stateOf(o).Version, got)
		}
		expect.NoError(t, differ(c.spec+" was reconciled", c.reconciled, len(op.saw(name)) > 0))
	}
}
