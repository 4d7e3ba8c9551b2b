package migration_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/migration"
)

const embedded = "embedded: {spec.config: yaml, spec.flags: flags, 'spec.files[*].text': yaml}\n"

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		rules, before, after, warning, err string
		strategy                           migration.Strategy
	}{
		"set makes parents":        {rules: "{set: spec.a.b, value: {c: [1, 2020-01-01]}}", before: "a: null", after: "a: {b: {c: [1, '2020-01-01']}}"},
		"set overwrites":           {rules: "{set: spec.a, expr: value + 1}", before: "a: 9007199254740992", after: "a: 9007199254740993"},
		"set keeps":                {rules: "{set: spec.a, value: 1, onConflict: keep}", before: "a: 0", after: "a: 0", strategy: migration.Override},
		"set by Merge":             {rules: "{set: spec.a, value: 1, onConflict: strategy}", before: "a: 2", after: "a: 2"},
		"set by Override":          {rules: "{set: spec.a, value: 1, onConflict: strategy}", before: "a: 2", after: "a: 1", strategy: migration.Override},
		"set copies":               {rules: "{set: spec.b, expr: spec.a}, {set: spec.b.x, value: 2}", before: "a: {x: 1}", after: "a: {x: 1}, b: {x: 2}"},
		"set beneath a value":      {rules: "{set: spec.a.b, value: 1}", before: "a: text", err: "spec.a is not a map"},
		"set past a list":          {rules: "{set: 'spec.a[1]', value: 1}", before: "a: [0]", err: "has no item"},
		"move a false value":       {rules: "{move: spec.a, to: spec.b.c}", before: "a: false", after: "b: {c: false}"},
		"move nothing":             {rules: "{move: spec.a, to: spec.b.c}"},
		"move under itself":        {rules: "{move: spec.a, to: spec.a.b}", before: "a: 1", after: "a: {b: 1}"},
		"move over its parent":     {rules: "{move: spec.a.b, to: spec.a}", before: "a: {b: 1}", after: "a: 1"},
		"move over its neighbours": {rules: "{move: spec.a.b.c, to: spec.a}", before: "a: {b: {c: 1}, d: 2}", err: "holds other values"},
		"overwrite its neighbours": {rules: "{move: spec.a.b, to: spec.a, onConflict: overwrite}", before: "a: {b: 1, d: 2}", after: "a: 1"},
		"move onto an empty value": {rules: "{move: spec.a, to: spec.b}, {move: spec.c, to: spec.d}", before: "a: red, b: '', c: {e: 1}, d: {}", after: "b: red, d: {e: 1}"},
		"move an empty value":      {rules: "{move: spec.a, to: spec.b}", before: "a: '', b: red", after: "b: red", strategy: migration.Override},
		"change the owner":         {rules: `{set: 'metadata.labels["opgrade.dev/owner"]', value: a.b}`, err: "name or owner"},
		"keys stay as typed":       {rules: "{move: spec.config.m.on, to: spec.config.m.z}", before: `config: "m: {x: é, y: 2, on: 3}"`, after: `config: "m: {x: é, y: 2, z: 3}"`},
		"values stay as typed": {rules: "{move: spec.config.m, to: spec.config.l, expr: '[value.a, value.b, value.c]'}",
			before: `config: "m: {a: no, b: 1.10, c: 01234}"`, after: `config: "l:\n  - no\n  - 1.10\n  - 01234"`},
		"move to itself":           {rules: "{move: spec.a, to: spec.a, expr: string(value)}", before: "a: 1", after: "a: '1'"},
		"move by Merge":            {rules: "{move: spec.a, to: spec.b}", before: "a: 1, b: 2", after: "b: 2", warning: "spec.a was dropped"},
		"move by Override":         {rules: "{move: spec.a, to: spec.b}", before: "a: 1, b: 2", after: "b: 1", warning: "spec.b was replaced", strategy: migration.Override},
		"move onto the same":       {rules: "{move: spec.a, to: spec.b}", before: "a: 1, b: 1", after: "b: 1"},
		"move a null":              {rules: "{move: spec.a, to: spec.b}", before: "a: null, b: 1", after: "b: 1", strategy: migration.Override},
		"dotted keys":              {rules: `{move: 'spec.m["a.b"]', to: "spec.m['c*']"}`, before: "m: {a.b: 1, a: {b: 2}}", after: "m: {'c*': 1, a: {b: 2}}"},
		"remove by pattern":        {rules: "{remove: spec.a*z.x}", before: "a/z: {x: 1}, az: null, zaz: {x: 1}", after: "a/z: {}, az: null, zaz: {x: 1}"},
		"remove list items":        {rules: "{remove: ['spec.a[2]', 'spec.a[0]', 'spec.a[0]']}", before: "a: [0, 1, 2]", after: "a: [1]"},
		"remove while going":       {rules: "{forEach: spec.a.*, as: x, when: x < 5, do: [{remove: $x}]}", before: "a: [1, 2, 7, 3, 8, 4]", after: "a: [7, 8]"},
		"when is evaluated once":   {rules: "{when: '!has(spec.a)', do: [{set: spec.a, value: 1}, {set: spec.b, value: 2}]}", after: "a: 1, b: 2"},
		"an item is always fresh":  {rules: "{forEach: spec.a, as: x, do: [{set: $x.p, value: 1}, {set: $x.q, expr: x.p}]}", before: "a: null", after: "a: {p: 1, q: 1}"},
		"check warns":              {rules: "{forEach: spec.*, as: x, do: [{check: x > 1, severity: warn, message: low}]}", before: "a: 1", after: "a: 1", warning: "spec.a: low"},
		"check blocks":             {rules: "{check: has(spec.a), message: a is needed}", err: "a is needed"},
		"a missing key":            {rules: "{set: spec.a, expr: spec.b}", err: "rules.yaml:5: no such key: b"},
		"no condition":             {rules: "{remove: spec.a, when: spec.a}", before: "a: 1", err: "neither true nor false"},
		"a loop's way to identity": {rules: "{forEach: metadata.*, as: x, do: [{remove: $x}]}", err: "metadata.name cannot be changed"},
		"computed way to identity": {rules: `{set: "[spec.a].name", value: x}`, before: "a: metadata", err: "cannot be changed"},

		"untouched string":           {rules: "{remove: spec.config.b}", before: `config: "a:    1 # one\r\n"`, after: `config: "a:    1 # one\r\n"`},
		"touched string":             {rules: "{move: spec.config.b, to: spec.config.c}", before: `config: "z:   1\nb: 2 # two\na: 3\n"`, after: `config: "z:   1\nc: 2 # two\na: 3\n"`},
		"JSON in a string":           {rules: "{set: spec.config.a, value: 2}", before: `config: '{"z":1,"a":1}'`, after: `config: '{"z":1,"a":2}'`},
		"escapes that only JSON has": {rules: "{set: spec.config.a, value: 2}", before: `config: '{"z":"\/\ud83d\udd27"}'`, after: `config: '{"z":"/🔧","a":2}'`},
		"absent string":              {rules: "{set: spec.config.a, value: 1}", after: `config: "a: 1\n"`},
		"structured instead":         {rules: "{set: spec.config.a, value: 1}", before: "config: {}", after: "config: {a: 1}"},
		"a string moves as a string": {rules: "{move: spec.config, to: spec.text}", before: `config: "a:  1"`, after: `text: "a:  1"`},
		"strings in a shifted list":  {rules: "{remove: 'spec.files[0]'}, {set: 'spec.files[0].text.c', value: 3}", before: `files: [{text: "a: 1"}, {text: "b:  2\n"}]`, after: `files: [{text: "b:  2\nc: 3\n"}]`},
		"broken string, not needed":  {rules: "{remove: spec.a}", before: `a: 1, config: "{{ x"`, after: `config: "{{ x"`},
		"broken string in a path":    {rules: "{remove: spec.config.a}", before: `config: "{{ x"`, err: "spec.config: yaml:"},
		"broken string in CEL":       {rules: "{remove: spec.a, when: 'spec.?config.?a.hasValue()'}", before: `config: "{{ x"`, err: "spec.config: yaml:"},
		"two documents in a string":  {rules: "{remove: spec.config.a}", before: `config: "a: 1\n---\nb: 2"`, err: "more than one document"},
		"flags keep their spelling":  {rules: `{move: 'spec.flags["es.tls"]', to: 'spec.flags["es.tls.on"]'}`, before: "flags: {es: {tls: true, n1: 4}, a.b: 1}", after: "flags: {es: {tls.on: true, n1: 4}, a.b: 1}"},
		"an emptied group goes":      {rules: `{remove: 'spec.flags["es.tls"]'}`, before: "flags: {es: {tls: true}, e: {}, x: null}", after: "flags: {e: {}, x: null}"},
		"a flag set twice":           {rules: `{remove: 'spec.flags["a.b"]'}`, before: "flags: {a.b: 1, a: {b: 2}}", err: "set twice"},
	} {
		t.Run(name, func(t *testing.T) {
			rules := parse(t, embedded+"steps: [{version: 2.0.0, do: ["+c.rules+"]}]")
			o, strategy := instance(t, rules, c.before), cmp.Or(c.strategy, migration.Merge)
			if c.err != "" {
				_, err := rules.Migrate(o, "1.0.0", "2.0.0", strategy)
				wantError(t, err, c.err)
				return
			}
			result := migrate(t, rules, o, "1.0.0", "2.0.0", strategy)
			equal(t, "spec", data(t, "{"+c.after+"}"), result.Object.Object["spec"])
			wantWarning(t, result.Warnings, c.warning)
		})
	}
}

func aliasBomb() string {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [" + strings.Repeat("x", 1000) + "]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return bomb.String()
}

func TestLimitsAtRunTime(t *testing.T) {
	doubling := func(start string) string {
		return "cel.bind(x, " + start + ", " + strings.Repeat("cel.bind(x, x + x, ", 60) + "size(x)" + strings.Repeat(")", 61)
	}
	loops := "{remove: [" + strings.Repeat("spec.a, ", 1000) + "]}"
	for name := range strings.SplitSeq("abcdefghijkl", "") {
		loops = "{forEach: [" + strings.Repeat("spec.config, ", 10) + "], as: " + name + ", do: [" + loops + "]}"
	}
	for name, c := range map[string]struct{ rule, config, want string }{
		"nested loops in rules": {loops, "", "cost limit"},
		"nested loops in CEL":   {"{set: spec.a, expr: 'lists.range(200).map(a, lists.range(200).map(b, lists.range(200)))'}", "", "cost limit"},
		"a doubling string":     {"{set: spec.a, expr: '" + doubling("self.kind") + "'}", "", "cost limit"},
		"a doubling list":       {"{set: spec.a, expr: '" + doubling("[1]") + "'}", "", "cost limit"},
		"a doubling spec":       {"{forEach: spec.config.a.*, as: x, do: [{set: 'spec[xKey]', expr: spec}]}", "a: [" + strings.Repeat("1,", 60) + "1]", "cost limit"},
		"aliases in a string":   {"{remove: spec.config.a}", aliasBomb(), "once its aliases are expanded"},
		"an alias to itself":    {"{remove: spec.config.a}", "a: &a [*a]", "levels deep"},
		"nesting in a string":   {"{remove: spec.config.a}", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "levels deep"},
		"the size of a string":  {"{remove: spec.config.a}", "a: " + strings.Repeat("x", 5<<20), "larger than 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			rules := parse(t, embedded+"steps: [{version: 2.0.0, do: ["+c.rule+"]}]")
			o := instance(t, rules, "")
			o.Object["spec"] = map[string]any{"config": c.config}
			_, err := rules.Migrate(o, "1.0.0", "2.0.0", migration.Merge)
			wantError(t, err, c.want)
		})
	}
}
