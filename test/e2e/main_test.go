// Package e2e runs the real command line against a real API server.
package e2e

import (
	"os"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// shared serves the tests whose objects have names of their own. See newWorld.
var shared sandboxtest.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }
