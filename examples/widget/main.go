// Command widget runs the example Widget operator. docs/instances.md walks through it.
package main

import (
	"flag"
	"fmt"
	"os"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"opgrade.dev/opgrade/examples/widget/operator"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "widget:", err)
		os.Exit(1)
	}
}

func run() error {
	metrics := flag.String("metrics-bind-address", "0", `where to serve metrics, or "0" for nowhere`)
	elect := flag.Bool("leader-elect", false, "let only one replica work at a time")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))

	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:                 server.Options{BindAddress: *metrics},
		LeaderElection:          *elect,
		LeaderElectionID:        "widget-operator",
		LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
	})
	if err != nil {
		return err
	}
	if err := operator.Setup(mgr, ""); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
