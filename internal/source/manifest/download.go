package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Download returns the content of a URL, which it requests through the given transport.
func Download(ctx context.Context, ref string, transport http.RoundTripper) (File, error) {
	body, err := download(ctx, ref, MaxSize, transport)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", Name(ref), err)
	}
	defer body.Close()
	return readFile(ctx, Name(ref), NewBudget(MaxSize).Reader(body))
}

func download(ctx context.Context, ref string, limit int64, transport http.RoundTripper) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, ref, nil)
	if err != nil { // err is not wrapped, because it quotes the URL and any credentials in it.
		return nil, errors.New("not a valid URL; percent-encode any special characters")
	}
	pin, err := parsePin(request.URL.Fragment)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "opgrade")
	client := &http.Client{
		Transport:     WithStallTimeout(transport),
		Timeout:       DownloadTimeout,
		CheckRedirect: checkRedirect,
	}
	response, err := getWithRetries(client, request)
	if err != nil {
		return nil, fmt.Errorf("cannot download: %w", withoutURL(err))
	}
	if err := checkResponse(response, limit); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	if pin == nil && endsByClosing(response) {
		return &unframed{ReadCloser: response.Body}, nil
	}
	return pin.verify(response.Body), nil
}

// endsByClosing reports whether the end of the body is marked only by the server closing the connection. HTTP then
// cannot tell a complete body from a truncated one.
func endsByClosing(r *http.Response) bool {
	return r.ProtoMajor == 1 && r.ContentLength < 0 && len(r.TransferEncoding) == 0 && !r.Uncompressed
}

// unframed wraps a response body of unknown length, and returns an error if the body ends in the middle of a line.
// Truncated YAML usually still parses, and an upgrade would then prune the missing objects.
type unframed struct {
	io.ReadCloser
	last byte
}

func (u *unframed) Read(buffer []byte) (int, error) {
	n, err := u.ReadCloser.Read(buffer)
	if n > 0 {
		u.last = buffer[n-1]
	}
	// JSON may end with its closing brace, and a newline in UTF-16 ends with a zero byte.
	if errors.Is(err, io.EOF) && u.last != '\n' && u.last != '}' && u.last != 0 {
		return n, errors.New("the download seems cut off: the server gave no length, and stopped in " +
			"the middle of a line; try again, or pin the whole file with #sha256=")
	}
	return n, err
}

// withoutURL unwraps a url.Error, whose message includes the URL and any token in its query.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // The header would leak a token in the query to the next server.
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	previous := via[len(via)-1].URL
	if previous.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirects from https to plain http, where anyone could change the content")
	}
	// net/http drops the user and password at any redirect that names a host, even the same one.
	if next.URL.User == nil && SameServer(previous, next.URL) {
		next.URL.User = previous.User
	}
	return nil
}

// SameServer reports whether two URLs have the same scheme, host and port. A move from http to https on their
// default ports counts too.
func SameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return u.Scheme + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return strings.EqualFold(from.Hostname(), to.Hostname()) &&
		(port(from) == port(to) || port(from) == "http:80" && port(to) == "https:443")
}

func checkResponse(response *http.Response, limit int64) error {
	if code := response.StatusCode; code != http.StatusOK {
		advice := "check the URL and its credentials"
		if busy(code) {
			advice = "try again later"
		}
		return fmt.Errorf("the server answered %d %s; %s", code, http.StatusText(code), advice)
	}
	if response.ContentLength > limit {
		return TooLargeError{Limit: limit}
	}
	return nil
}
