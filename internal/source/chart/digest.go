package chart

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// InputDigest returns a hash of the chart, its subcharts and the values. Unlike a hash of the output, it is the same
// for each render of one request. It covers secret values, so it belongs only where those are kept too.
func (o *Output) InputDigest() string {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	var add func(c *helmchart.Chart)
	add = func(c *helmchart.Chart) {
		_ = encoder.Encode([]any{c.Metadata, c.Values}) // These came from YAML, so they encode.
		for _, file := range slices.Concat(c.Templates, c.Files) {
			_ = encoder.Encode([]any{file.Name, len(file.Data)})
			hash.Write(file.Data)
		}
		for _, sub := range c.Dependencies() {
			add(sub)
		}
	}
	add(o.Chart)
	_ = encoder.Encode(o.Values)
	return hex.EncodeToString(hash.Sum(nil))
}
