package cluster_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestMatchContexts(t *testing.T) {
	t.Parallel()
	const eks = "arn:aws:eks:eu-west-1:123:cluster/prod-3"
	contexts := []string{"prod-2", "prod-1", "canary", eks, "a.b", "axb", "odd*", "odder"}
	for name, c := range map[string]struct {
		patterns, want []string
		wantErr        string
	}{
		"names keep their order":    {patterns: []string{"prod-2", "canary"}, want: []string{"prod-2", "canary"}},
		"matches are sorted":        {patterns: []string{"prod-?"}, want: []string{"prod-1", "prod-2"}},
		"a star crosses / and :":    {patterns: []string{"arn*prod-3"}, want: []string{eks}},
		"each context comes once":   {patterns: []string{"prod-2", "prod-*"}, want: []string{"prod-2", "prod-1"}},
		"a dot is only a dot":       {patterns: []string{"a.*"}, want: []string{"a.b"}},
		"a name wins over its star": {patterns: []string{"odd*"}, want: []string{"odd*"}},
		"part of a name":            {patterns: []string{"canary", "prod"}, wantErr: `no context matches "prod"`},
		"an empty pattern":          {patterns: []string{""}, wantErr: `no context matches ""`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := cluster.MatchContexts(contexts, c.patterns)
			if c.wantErr != "" {
				expect.Error(t, err, c.wantErr)
				return
			}
			expect.NoError(t, err)
			expect.Equal(t, got, c.want)
		})
	}
}
