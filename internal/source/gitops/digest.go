package gitops

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// sumOf returns the SHA-256 of data in hexadecimal.
func sumOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// digestOf hashes values that came from JSON or YAML.
func digestOf(values ...any) string { return sumOf(toJSON(values)) }

func toJSON(value any) []byte {
	data, _ := json.Marshal(value) // What was decoded from JSON or YAML encodes again.
	return data
}
