package catalog

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// BenchmarkLargeCatalog reports the peak heap while reading about 400 MB: 10 packages of 100 bundles with embedded objects.
func BenchmarkLargeCatalog(b *testing.B) {
	path := file(b, "")
	out, err := os.OpenFile(path, os.O_WRONLY, 0)
	expect.NoError(b, err)
	for i := range 10 {
		name, entries := fmt.Sprint("p", i), ""
		for minor := range 100 {
			version := fmt.Sprintf("1.%d.0", minor+1)
			entries += fmt.Sprintf("{name: %s.v%s, replaces: %[1]s.v1.%[3]d.0},", name, version, minor)
			fmt.Fprint(out, bundleRecord(name, version, "", csvOf(version, 300_000)))
		}
		fmt.Fprint(out, catalogOf(name, entries), "---\n")
	}
	info, err := out.Stat()
	expect.NoError(b, err)
	expect.NoError(b, out.Close())
	for name, read := range map[string]func() error{
		"list":    func() error { _, err := Reader{}.Read(b.Context(), path); return err },
		"package": func() error { _, err := Reader{}.ReadPackage(b.Context(), path, "p5"); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(info.Size())
			peak := watchHeap()
			for b.Loop() {
				expect.NoError(b, read())
			}
			b.ReportMetric(float64(peak())/1e6, "peak-heap-MB")
		})
	}
}

// watchHeap samples the heap until the function that it returns is called.
func watchHeap() (peak func() uint64) {
	runtime.GC()
	result := make(chan uint64)
	go func() {
		var highest uint64
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for {
			metrics.Read(sample)
			highest = max(highest, sample[0].Value.Uint64())
			select {
			case result <- highest:
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-result }
}
