package gitops

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAllTemplatesOfAUnitShareOneTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, start := &timeLimit{total: time.Minute}, time.Now()
		got, err := within(t.Context(), limit, func() (string, error) {
			time.Sleep(40 * time.Second)
			return "done", nil
		})
		expect.NoError(t, err)
		expect.Equal(t, got, "done")

		endless := func() (string, error) {
			<-t.Context().Done()
			return "", nil
		}
		for range 2 {
			_, err = within(t.Context(), limit, endless)
			expect.Error(t, err, "within 1m0s")
			expect.Equal(t, time.Since(start), time.Minute)
		}

		interrupted, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = within(interrupted, &timeLimit{total: time.Minute}, endless)
		expect.Error(t, err, "canceled")
	})
}
