package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

// helmFlag is a flag of Helm's that a command accepts only so that a command line can be copied from Helm.
type helmFlag struct {
	name, shorthand string
	takesValue      bool
	// refusal says why opgrade cannot do what the flag asks, and what to do instead. Without it, the flag is ignored.
	refusal string
	// choosesInput reports that the flag changes which objects there are to check, so that a check refuses it too.
	choosesInput bool
}

// otherHelmFlags returns the flags of helm upgrade and helm rollback that not every command has a use for.
func otherHelmFlags() []helmFlag {
	const (
		force = "opgrade does not overwrite objects wholesale; " +
			"pass --accept recreate for an immutable field, or give an edit up with --take"
		postRenderer = "opgrade runs no post-renderer; " +
			"pipe `helm template --post-renderer` into `opgrade check -`, and upgrade with Helm"
	)
	return []helmFlag{
		// These change nothing in a plan, and the commands that write define them.
		{name: "wait"}, {name: "wait-for-jobs"}, {name: "atomic"}, {name: "rollback-on-failure"},
		{name: "dry-run"}, {name: "hide-notes"},
		{name: "timeout", takesValue: true}, {name: "history-max", takesValue: true},
		{name: "description", takesValue: true},

		// These change nothing in the cluster.
		{name: "debug"}, {name: "hide-secret"},
		{name: "color", takesValue: true}, {name: "colour", takesValue: true},
		{name: "qps", takesValue: true}, {name: "burst-limit", takesValue: true},
		{name: "content-cache", takesValue: true}, {name: "keyring", takesValue: true},
		{name: "registry-config", takesValue: true},
		{name: "repository-config", takesValue: true}, {name: "repository-cache", takesValue: true},
		// Helm updates dependencies only if one is missing, and opgrade then says which command to run.
		{name: "dependency-update"},

		{name: "force", refusal: force},
		{name: "force-replace", refusal: force},
		{name: "force-conflicts", refusal: "opgrade keeps edits; give one up with --take, or pass --on-conflict take"},
		{name: "server-side", takesValue: true, refusal: "opgrade always applies server-side, " +
			"and leaves the method that Helm uses as it is; leave the flag out"},
		{name: "cleanup-on-fail", refusal: "opgrade leaves new objects for the next run to finish with; " +
			"leave the flag out, or upgrade with --atomic, whose rollback deletes them"},
		{name: "post-renderer", takesValue: true, choosesInput: true, refusal: postRenderer},
		{name: "post-renderer-args", takesValue: true, choosesInput: true, refusal: postRenderer},
		{name: "verify", refusal: "opgrade does not check signatures; run `helm pull --verify`, and give the archive"},
		{name: "enable-dns", refusal: "templates may not look up hosts; pass the address as a value"},
		{name: "disable-openapi-validation", refusal: "the API server validates every object that opgrade writes; " +
			"leave the flag out"},
		{name: "render-subchart-notes", refusal: "opgrade records only the chart's own notes; leave the flag out"},
		{name: "labels", shorthand: "l", takesValue: true, refusal: "opgrade keeps the labels of Helm's record " +
			"as they are; change them with kubectl label"},
		{name: "recreate-pods", refusal: "opgrade deletes no pods; run `kubectl rollout restart` afterwards"},
	}
}

// addOtherHelmFlags adds, hidden, each of Helm's flags that cmd does not define. It makes the command fail with the
// reason if one is used that opgrade cannot honour.
func addOtherHelmFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	others := slices.DeleteFunc(otherHelmFlags(), func(f helmFlag) bool { return flags.Lookup(f.name) != nil })
	for _, f := range others {
		f.addTo(cmd)
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, f := range others {
			if f.refusal != "" && f.asksForSomething(cmd) {
				return fmt.Errorf("--%s is not supported: %s", f.name, f.refusal)
			}
		}
		return run(cmd, args)
	}
}

func (f helmFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringP(f.name, f.shorthand, "", "")
	flag := cmd.Flags().Lookup(f.name)
	if flag.Hidden = true; !f.takesValue {
		flag.NoOptDefVal = "true"
	}
}

// asksForSomething reports whether the flag was given, and differs from what opgrade does anyway.
func (f helmFlag) asksForSomething(cmd *cobra.Command) bool {
	valueOf := func(name string) string { return cmd.Flags().Lookup(name).Value.String() }
	switch value := valueOf(f.name); {
	case f.name == "server-side":
		return value != "" && value != "auto"
	case f.name == "cleanup-on-fail" && (valueOf("atomic") == "true" || valueOf("rollback-on-failure") == "true"):
		return false
	default:
		return value != "" && value != "false"
	}
}
