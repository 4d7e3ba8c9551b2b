// Package e2e runs the real command line against a real API server.
package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// shared serves the tests whose objects have names of their own. See newWorld.
var shared sandboxtest.Shared

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "opgrade" { // This spares the tests of the docs a second link.
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	_ = flag.Set("test.parallel", "6") // The tests mostly wait. The command line can still say otherwise.
	// Backups go there unless a test names a folder.
	state, err := os.MkdirTemp("", "opgrade-state-")
	if err == nil {
		err = os.Setenv("XDG_STATE_HOME", state)
	}
	if err != nil {
		panic(err)
	}
	status := shared.Run(m)
	_ = os.RemoveAll(state)
	os.Exit(status)
}
