package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"opgrade.dev/opgrade/internal/source"
)

// Digest returns a hash of everything in the bundle that affects rendering. It does not depend on the bundle's Source.
func (b *Bundle) Digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{b.csv, b.Requirements, source.Release{Objects: b.objects}.Digest()}) // Parsed JSON always encodes.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
