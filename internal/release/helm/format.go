package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	// maxUnpacked limits the size of a record's JSON, against a compression bomb.
	maxUnpacked = 128 << 20
	// reserve is the room that a record needs for what is added when it is finished, such as the times of its hooks.
	reserve = 4 << 10
)

// The errors of the decoders are not passed on, because they could quote a value.
var errDamaged = errors.New("its content is damaged")

// encode returns a record as Helm stores it, which is base64 of gzipped JSON. It compresses quickly, and as tightly as
// Helm does only if the record needs that to fit.
func encode(r *Record) ([]byte, error) {
	plain, err := json.Marshal(r.Release)
	if err != nil {
		return nil, err
	}
	var encoded []byte
	for _, level := range []int{gzip.BestSpeed, gzip.BestCompression} {
		var packed bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&packed, level) // The level is valid, and writing to a buffer cannot fail.
		_, _ = zip.Write(plain)
		_ = zip.Close()
		if encoded = base64.StdEncoding.AppendEncode(nil, packed.Bytes()); len(encoded) <= corev1.MaxSecretSize-reserve {
			break
		}
	}
	return encoded, nil
}

// CheckSize returns an error if the record is too large to be stored.
func (r *Record) CheckSize() error {
	encoded, err := encode(r)
	if err == nil && len(encoded) > corev1.MaxSecretSize-reserve {
		return fmt.Errorf("the chart is too large for Helm's record: with its values and manifest it takes %d KiB "+
			"compressed, and one record holds %d KiB; list the files that it does not need in .helmignore",
			len(encoded)>>10, (corev1.MaxSecretSize-reserve)>>10)
	}
	return err
}

func decode(encoded []byte) (*Record, error) {
	plain, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, errDamaged
	}
	if zip, err := gzip.NewReader(bytes.NewReader(plain)); err == nil { // Helm also reads records that are not packed.
		if plain, err = io.ReadAll(io.LimitReader(zip, maxUnpacked)); err != nil {
			return nil, errDamaged
		}
	}
	r := &Record{}
	if json.Unmarshal(plain, &r.Release) != nil || r.Info == nil || r.Chart == nil || r.Chart.Metadata == nil {
		return nil, errDamaged
	}
	r.Hooks = slices.DeleteFunc(r.Hooks, func(h *helmrelease.Hook) bool { return h == nil })
	r.Chart.Files = slices.DeleteFunc(r.Chart.Files, func(f *common.File) bool { return f == nil })
	return r, nil
}
