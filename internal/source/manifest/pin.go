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

// pin is the SHA-256 checksum that a URL's #sha256= fragment requires of the content. A nil pin accepts any content.
type pin []byte

// parsePin parses a URL fragment. Any fragment other than a valid checksum is an error, so that a typo does not
// silently turn off verification.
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

// verify wraps content so that reading returns an error instead of io.EOF if the checksum does not match.
func (p pin) verify(content io.ReadCloser) io.ReadCloser {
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
			return n, fmt.Errorf("its sha256 is %x, which does not match the pin %x; "+
				"find out why it changed before you change the pin", got, p.want)
		}
	}
	return n, err
}
