package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// These are the exit statuses other than 0.
const (
	exitFailed  = 1
	exitBlocked = 2
	exitChanges = 3
)

// errChanges makes the program exit with exitChanges, without printing an error.
var errChanges = errors.New("the plan has changes")

// app holds the streams and global flags that all commands share.
type app struct {
	// Results go to Out; questions, progress and errors go to ErrOut.
	genericiooptions.IOStreams
	kube           *genericclioptions.ConfigFlags
	stateNamespace string
	progress       *report.Progress
	// puller has the registry flags of the commands that pull bundles or catalogs.
	puller oci.Puller
	// full is the --full flag of the commands that print plans or findings.
	full bool
	// cache is set only with --wave, where the clusters share the sources.
	cache *source.Cache
}

// Run runs a command line, without the program's name, and returns its exit status. It is safe for concurrent use.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	return RunAs(ctx, "opgrade", args, in, out, errOut)
}

// RunAs is like Run, but takes the path of the executable. If that is named kubectl-opgrade, it acts as a kubectl
// plugin.
func RunAs(ctx context.Context, path string, args []string, in io.Reader, out, errOut io.Writer) int {
	a := newApp(in, out, errOut)
	root := a.rootCommand()
	// The arguments must not be nil, or cobra would read os.Args instead.
	root.SetArgs(append([]string{}, configureAsPlugin(root, path, args)...))
	err := root.ExecuteContext(ctx)
	a.progress.Clear()
	var output *fs.PathError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errChanges):
		return exitChanges
	// The reader of the output, such as head, has closed the pipe, so exit without a message.
	case errors.As(err, &output) && errors.Is(output, syscall.EPIPE):
		return exitFailed
	}
	for line := range strings.Lines("opgrade: " + strings.ReplaceAll(err.Error(), "\n", "\n  ")) {
		fmt.Fprintln(errOut, text.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	if errors.Is(err, upgrade.ErrBlocked) {
		return exitBlocked
	}
	return exitFailed
}

// Commands returns the command tree, from which docgen generates the command reference.
func Commands() *cobra.Command {
	return newApp(strings.NewReader(""), io.Discard, io.Discard).rootCommand()
}

func newApp(in io.Reader, out, errOut io.Writer) *app {
	a := &app{
		IOStreams: genericiooptions.IOStreams{In: in, Out: out, ErrOut: errOut},
		kube:      genericclioptions.NewConfigFlags(true),
		progress:  report.NewProgress(errOut),
	}
	a.kube.CacheDir = nil // opgrade keeps no discovery cache, so omit kubectl's --cache-dir flag.
	return a
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "opgrade",
		Short: "The safe way to upgrade Kubernetes operators",
		Long: `opgrade plans and applies upgrades of Kubernetes operators, and of OLM itself, without losing
an administrator's edits or anyone's data.

Exit status: 0 done, or nothing blocks; 1 failed; 2 blocked, and nothing was written;
3 a plan has changes (with --exit-code), or approve has printed a change for you to commit.`,
		Example: `  # Watch it work on a throw-away API server
  opgrade demo

  # Upgrade a Helm release
  opgrade helm upgrade keda kedacore/keda -n keda --version 2.17.2

  # Check a change to a Flux or Argo CD repository
  opgrade review clusters/prod --against origin/main

  # See what an upgrade from manifests would do, then do it
  opgrade plan metallb metallb-native.yaml
  opgrade apply metallb metallb-native.yaml`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	a.kube.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&a.stateNamespace, "state-namespace", history.DefaultNamespace,
		"the namespace that holds opgrade's revisions, locks and policies")
	root.PersistentFlags().Lookup("namespace").Usage = "the namespace for objects that do not specify one"
	hideRareFlags(root)
	a.addCommands(root)
	return root
}

// addCommands adds the commands to root, in groups by what a user wants to do.
func (a *app) addCommands(root *cobra.Command) {
	add := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = id
		}
		root.AddCommand(commands...)
	}
	add("upgrade", "Upgrade an operator, or undo an upgrade",
		a.helmCommand(), a.planCommand(), a.applyCommand(), a.rollbackCommand(), a.uninstallCommand(), a.olmCommand())
	add("check", "Check an upgrade that another tool will perform",
		a.reviewCommand(), a.checkCommand(), a.diffCommand())
	add("approve", "Approve upgrades, by hand or by policy",
		a.pendingCommand(), a.approveCommand(), a.manifestsCommand(), a.controllerCommand())
	add("inspect", "See what runs, and what is available",
		a.statusCommand(), a.historyCommand(), a.catalogCommand(), a.imagesCommand())
	add("migrate", "Migrate custom resources", a.instancesCommand(), a.rulesCommand())
	add("start", "Get started", a.demoCommand())
	root.SetHelpCommandGroupID("start")
	root.SetCompletionCommandGroupID("start")
}

// hideRareFlags hides most of kubectl's connection flags to keep help short. The hidden flags still work.
func hideRareFlags(root *cobra.Command) {
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace", "as", "state-namespace"}, flag.Name)
	})
}

// version returns the module's version, which the Go toolchain derives from the tag or commit that it builds.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// say prints a message to standard error, so that it does not mix with the result.
func (a *app) say(format string, args ...any) {
	a.progress.Clear()
	fmt.Fprintln(a.ErrOut, text.Printable(fmt.Sprintf(format, args...)))
}

// printer returns a Printer for standard output, after erasing any progress line.
func (a *app) printer(format report.Format) report.Printer {
	a.progress.Clear()
	return report.Printer{Out: a.Out, Format: format, Full: a.full}
}
