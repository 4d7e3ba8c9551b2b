package live_test

import (
	"os"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var shared sandboxtest.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }
