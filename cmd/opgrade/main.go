// Command opgrade upgrades Kubernetes operators safely.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go would log what commands report as errors anyway.
	log.SetOutput(chart.Log(manifest.KustomizeLog(os.Stderr)))
	lipgloss.EnableLegacyWindowsANSI(os.Stdout)
	lipgloss.EnableLegacyWindowsANSI(os.Stderr)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Output piped into head must not kill an apply half-way.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the program at once.
	os.Exit(cli.RunAs(ctx, os.Args[0], os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
