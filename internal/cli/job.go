package cli

import (
	"context"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

// A job is what a command does on one cluster once it has read its input. It hands each of its requests to flow.run.
type job func(context.Context, *upgrade.Upgrader) error

// A jobReader reads a command's input, and returns the job for the cluster of the flow that it is given. It contacts
// no cluster, so that bad input fails first. It may change that flow, but nothing that other clusters share.
type jobReader func(context.Context, *flow) (job, error)

// start runs a command that installs or upgrades, on the current cluster or on those of --wave.
func (f *flow) start(ctx context.Context, read jobReader) error {
	if err := f.waves.validate(f.request); err != nil {
		return err
	}
	f.request.WillApply = !f.dryRun
	if len(f.waves.arguments) > 0 {
		return f.rollOut(ctx, read)
	}
	run, err := read(ctx, f)
	if err != nil {
		return err
	}
	u, err := f.connect()
	if err != nil {
		return err
	}
	return run(ctx, u)
}

// reader returns the reader for the command's sources and values files.
func (a *app) reader() manifest.Reader { return manifest.Reader{Stdin: a.In, Cache: a.cache} }

// expand replaces {context} in a path or URL with the name of the kubeconfig context.
func (a *app) expand(ref string) string {
	const placeholder = "{context}"
	if !strings.Contains(ref, placeholder) || a.contextName() == "" {
		return ref
	}
	return strings.ReplaceAll(ref, placeholder, a.contextName())
}

func (a *app) expandAll(refs []string) []string {
	expanded := make([]string, len(refs))
	for i, ref := range refs {
		expanded[i] = a.expand(ref)
	}
	return expanded
}
