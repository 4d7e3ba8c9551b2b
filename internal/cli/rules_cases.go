package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/ruletest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
)

func (a *app) rulesTestCommand() *cobra.Command {
	var crdRefs []string
	var format report.Format
	cmd := &cobra.Command{
		Use:   "test RULES FOLDER",
		Short: "Run rules on pairs of before and after files",
		Long: `Migrate each NAME.before.yaml in FOLDER, and compare the result with NAME.after.yaml. A second run of
the same steps must change nothing. To expect a failure, put a part of its message into
NAME.error.txt instead. To expect warnings, list them in NAME.warnings.txt.

An instance goes through every step, unless the annotation opgrade.dev/version in its files says
where to start and to stop. The exit status is 1 if a case fails.`,
		Example: `  opgrade rules test rules.yaml testdata/ --crd config/crd/bases/`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.testRules(cmd.Context(), args[0], args[1], crdRefs, format)
		},
	}
	cmd.Flags().StringArrayVar(&crdRefs, "crd", nil,
		"also check that the results are valid under the CRDs in this `SOURCE` (repeatable)")
	outputFlag(cmd, &format)
	a.pullFlags(cmd)
	return cmd
}

func (a *app) testRules(ctx context.Context, rulesRef, dir string, crdRefs []string, format report.Format) error {
	rules, err := a.loadRules(ctx, rulesRef)
	if err != nil {
		return err
	}
	var release []*kube.Object
	for _, ref := range crdRefs {
		objects, err := a.releaseObjects(ctx, ref)
		if err != nil {
			return err
		} else if !slices.ContainsFunc(objects, kube.IsCRD) {
			return fmt.Errorf("--crd: %s has no CRD", manifest.Name(ref))
		}
		release = append(release, objects...)
	}
	results, err := ruletest.Run(ctx, rules, dir, release)
	if err != nil {
		return err
	}
	if err := a.printer(format).RuleTests(results); err != nil || results.Failed() == 0 {
		return err
	}
	return fmt.Errorf("%d of %s failed", results.Failed(), text.Count(len(results), "case"))
}
