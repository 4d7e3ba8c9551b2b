package migrate_test

import (
	"flag"
	"fmt"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

var instances = flag.Int("instances", 10_000, "how many instances the benchmarks migrate")

// BenchmarkMigrate times a whole migration, listing and planning included, beside as many bare patches
// as it made writes. Their ratio, x-bare, should be at most 1.5.
func BenchmarkMigrate(b *testing.B) {
	var writes atomic.Int64
	var migrating, patching time.Duration
	for range b.N {
		b.StopTimer()
		l := newLab(b, withStatus)
		l.createMany(*instances)
		config := rest.CopyConfig(l.sandbox.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counter{next, &writes} })
		l.Client = must(cluster.New(config))
		before := writes.Load()

		b.StartTimer()
		start := time.Now()
		items := l.migrate()
		migrating += time.Since(start)
		b.StopTimer()
		equal(b, "written", *instances, items.Count(migrate.Written))

		start = time.Now()
		barePatches(b, l, int(writes.Load()-before))
		patching += time.Since(start)
	}
	b.ReportMetric(float64(writes.Load())/float64(b.N**instances), "writes/instance")
	b.ReportMetric(patching.Seconds()/float64(b.N), "bare-s")
	b.ReportMetric(migrating.Seconds()/patching.Seconds(), "x-bare")
}

// barePatches changes one field with each request. It reads nothing, locks nothing and decodes no answer.
func barePatches(b *testing.B, l *lab, n int) {
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i := range n {
		group.Go(func() error {
			path := fmt.Sprintf("/apis/%s/v1/namespaces/%s/widgets/w%d", l.group, l.Namespace, i%*instances)
			return l.admin.REST.Patch(types.MergePatchType).AbsPath(path).Body(fmt.Appendf(nil, `{"spec":{"size":%d}}`, 10+i)).Do(b.Context()).Error()
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkPlanMemory measures what a plan holds on to, which is every instance before and after.
func BenchmarkPlanMemory(b *testing.B) {
	l := newLab(b, withStatus)
	l.createMany(*instances)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, items := heap(), l.plan()
		b.ReportMetric((heap()-before)/1024/float64(*instances), "KiB/instance")
		equal(b, "pending", *instances, items.Count(migrate.Pending))
	}
}

type counter struct {
	next   http.RoundTripper
	writes *atomic.Int64
}

func (c counter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		c.writes.Add(1)
	}
	return c.next.RoundTrip(request)
}
