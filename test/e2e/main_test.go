// Package e2e runs the real command line against a real API server.
package e2e

import (
	"os"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// shared serves the tests whose objects have names of their own. See newWorld.
var shared sandboxtest.Shared

func TestMain(m *testing.M) {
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
