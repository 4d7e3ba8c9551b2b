package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"opgrade.dev/opgrade/internal/source"
)

// Digest identifies all that rendering takes from the bundle, wherever it was read.
func (b *Bundle) Digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{b.csv, b.Requirements, source.Release{Objects: b.objects}.Digest()}) // It all came from JSON.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
