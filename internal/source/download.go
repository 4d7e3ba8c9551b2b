package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// The time limits of a download.
const (
	// StallTimeout is how long a server may send nothing.
	StallTimeout = 30 * time.Second
	// DownloadTimeout is how long a whole download may take.
	DownloadTimeout = 10 * time.Minute
)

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
	return pin.guard(response.Body), nil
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
