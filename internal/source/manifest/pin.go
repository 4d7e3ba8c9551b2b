package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// pin is the hash that a URL's fragment demands of its content. Nil allows any.
type pin []byte

// parsePin refuses any other fragment, so that a misspelt pin is not taken for none.
func parsePin(fragment string) (pin, error) {
	if fragment == "" {
		return nil, nil
	}
	digits, found := strings.CutPrefix(strings.ToLower(fragment), "sha256=")
	sum, err := hex.DecodeString(digits)
	if !found || err != nil || len(sum) != sha256.Size {
		return nil, errors.New("the pin must be #sha256= and 64 hexadecimal digits")
	}
	return sum, nil
}

// guard returns content that fails in place of io.EOF if it has another hash.
func (p pin) guard(content io.ReadCloser) io.ReadCloser {
	if p == nil {
		return content
	}
	return &pinned{ReadCloser: content, want: p, hash: sha256.New()}
}

type pinned struct {
	io.ReadCloser
	want pin
	hash hash.Hash
}

func (p *pinned) Read(buffer []byte) (int, error) {
	n, err := p.ReadCloser.Read(buffer)
	p.hash.Write(buffer[:n])
	if errors.Is(err, io.EOF) {
		if got := p.hash.Sum(nil); !bytes.Equal(got, p.want) {
			return n, fmt.Errorf("its sha256 is %x, which does not match the pin %x; find out why it changed before you change the pin", got, p.want)
		}
	}
	return n, err
}
