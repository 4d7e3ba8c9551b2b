package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The time limits of a download.
const (
	// StallTimeout is how long a server may send nothing.
	StallTimeout = 30 * time.Second
	// DownloadTimeout is how long a whole download may take.
	DownloadTimeout = 10 * time.Minute
)

// IsURL reports whether ref is an http or https URL.
func IsURL(ref string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(ref), "://")
	return found && (scheme == "http" || scheme == "https")
}

// Name returns ref as it may be shown and stored: a URL loses its user, password, query and fragment.
func Name(ref string) string {
	switch ref {
	case stdinRef:
		return "standard input"
	case "":
		return `""`
	}
	scheme, rest, found := strings.Cut(ref, "://")
	if !found {
		return ref
	}
	if u, err := url.Parse(ref); err == nil {
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	rest = rest[strings.LastIndex(rest, "@")+1:] // An unescaped password may hold any character.
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

func download(ctx context.Context, ref string, limit int64) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, ref, nil)
	if err != nil { // The cause would quote the URL.
		return nil, errors.New("not a valid URL; percent-encode any special characters")
	}
	pin, err := parsePin(request.URL.Fragment)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "opgrade")
	client := http.Client{Transport: Patient(http.DefaultTransport), Timeout: DownloadTimeout, CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot download: %w", withoutURL(err))
	}
	if err := checkResponse(response, limit); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	if pin == nil {
		return response.Body, nil
	}
	return &pinned{ReadCloser: response.Body, want: pin, hash: sha256.New()}, nil
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // It would hand the query's token to the next server.
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirects from https to plain http, where anyone could change the content")
	}
	return nil
}

func checkResponse(response *http.Response, limit int64) error {
	if code := response.StatusCode; code != http.StatusOK {
		return fmt.Errorf("the server answered %d %s; check the URL and its credentials", code, http.StatusText(code))
	}
	if response.ContentLength > limit {
		return TooLargeError{Limit: limit}
	}
	return nil
}

// parsePin refuses any other fragment, so that a misspelt pin is not taken for none.
func parsePin(fragment string) ([]byte, error) {
	if fragment == "" {
		return nil, nil
	}
	digits, found := strings.CutPrefix(strings.ToLower(fragment), "sha256=")
	pin, err := hex.DecodeString(digits)
	if !found || err != nil || len(pin) != sha256.Size {
		return nil, errors.New("the pin must be #sha256= and 64 hexadecimal digits")
	}
	return pin, nil
}

// pinned fails in place of io.EOF if what it read has another hash.
type pinned struct {
	io.ReadCloser
	want []byte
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
