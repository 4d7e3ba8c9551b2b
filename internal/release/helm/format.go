package helm

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	// maxUnpacked limits the size of a record's JSON, against a compression bomb.
	maxUnpacked = 128 << 20
	// reserve is the room that a record needs for what is added when it is finished, such as the times of its hooks.
	reserve = 4 << 10
	// maxEncoded is the size that a new record may have.
	maxEncoded = corev1.MaxSecretSize - reserve
)

// The errors of the decoders are not passed on, because they could quote a value.
var errDamaged = errors.New("its content is damaged")

// packedBulk is the start of a record's gzip stream. It holds the chart and the manifest, which are nearly all of a
// record and stay the same when its status changes, so they are compressed only once.
type packedBulk struct {
	chart    *helmchart.Chart
	manifest string
	packed   []byte
	// checksum and size describe the JSON in packed. The stream's trailer needs them.
	checksum uint32
	size     int
}

func packBulk(r *Record, level int) (packedBulk, error) {
	plain, err := json.Marshal(helmrelease.Release{Chart: r.Chart, Manifest: r.Manifest})
	if err != nil {
		return packedBulk{}, err
	}
	plain[len(plain)-1] = ',' // The other fields follow.
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, level) // The level is valid, and writing to a buffer cannot fail.
	_, _ = zip.Write(plain)
	_ = zip.Flush() // This ends on a whole byte, so that another compressor can continue the stream.
	return packedBulk{
		chart: r.Chart, manifest: r.Manifest, packed: packed.Bytes(),
		checksum: crc32.ChecksumIEEE(plain), size: len(plain),
	}, nil
}

// followedBy completes the gzip stream with the rest of the JSON, and returns it in base64.
func (b packedBulk) followedBy(rest []byte) []byte {
	packed := bytes.NewBuffer(slices.Clip(b.packed))
	zip, _ := flate.NewWriter(packed, flate.BestCompression)
	_, _ = zip.Write(rest)
	_ = zip.Close()
	whole := binary.LittleEndian.AppendUint32(packed.Bytes(), crc32.Update(b.checksum, crc32.IEEETable, rest))
	whole = binary.LittleEndian.AppendUint32(whole, uint32(b.size+len(rest)))
	return base64.StdEncoding.AppendEncode(nil, whole)
}

// encode returns a record as Helm stores it, which is base64 of gzipped JSON. It compresses quickly, and as tightly as
// Helm does only if the record needs that to fit.
func encode(r *Record) (encoded []byte, err error) {
	others := r.Release
	others.Chart, others.Manifest = nil, ""
	rest, err := json.Marshal(others)
	if err != nil {
		return nil, err
	}
	rest = rest[1:] // The bulk has the opening brace.
	if r.bulk.chart == r.Chart && r.bulk.manifest == r.Manifest {
		if encoded = r.bulk.followedBy(rest); len(encoded) <= maxEncoded {
			return encoded, nil
		}
	}
	for _, level := range []int{gzip.BestSpeed, gzip.BestCompression} {
		if r.bulk, err = packBulk(r, level); err != nil {
			return nil, err
		}
		if encoded = r.bulk.followedBy(rest); len(encoded) <= maxEncoded {
			break
		}
	}
	return encoded, nil
}

// CheckSize returns an error if the record is too large to be stored.
func (r *Record) CheckSize() error {
	encoded, err := encode(r)
	if err == nil && len(encoded) > maxEncoded {
		return fmt.Errorf("the chart is too large for Helm's record: with its values and manifest it takes %d KiB "+
			"compressed, and one record holds %d KiB; list the files that it does not need in .helmignore",
			len(encoded)>>10, maxEncoded>>10)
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
