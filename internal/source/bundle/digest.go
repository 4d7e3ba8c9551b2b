package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source"
)

// Digest returns a hash of everything in the bundle that affects rendering. It does not depend on the bundle's Source.
//
// Revisions store the digest, and a policy takes a different one for a bundle that was published again. The hashed form
// is therefore spelled out here, so that it does not change with the types that it is made from.
func (b *Bundle) Digest() string {
	type requiredPackage struct{ Name, Range string }
	r := b.Requirements
	requirements := struct {
		Of, MinKubeVersion string
		Packages           []requiredPackage
		APIs               []schema.GroupVersionKind
		Unchecked          []string
	}{Of: r.Of, MinKubeVersion: r.MinKubeVersion, APIs: r.APIs, Unchecked: r.Unchecked}
	for _, p := range r.Packages {
		requirements.Packages = append(requirements.Packages, requiredPackage{Name: p.Name, Range: p.Range})
	}
	hash := sha256.New()
	objects := source.Release{Objects: b.objects}.Digest()
	_ = json.NewEncoder(hash).Encode([]any{b.csv, requirements, objects}) // Parsed JSON always encodes.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
