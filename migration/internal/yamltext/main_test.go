package yamltext

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The same cases in every run, unless the command line names another seed.
	os.Exit(m.Run())
}
