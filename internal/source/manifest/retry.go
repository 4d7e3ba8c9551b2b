package manifest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	// downloadTries is the maximum number of attempts. The pause between them starts at firstPause and doubles.
	downloadTries = 4
	firstPause    = 500 * time.Millisecond
)

// getWithRetries repeats a request while the server is busy or drops the connection, and returns the last answer.
func getWithRetries(client *http.Client, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		response, err := client.Do(request)
		if try == downloadTries || !dropped(err) && (err != nil || !busy(response.StatusCode)) {
			return response, err
		}
		wait := pause
		if err == nil {
			if wait = retryAfter(response.Header, pause); wait > StallTimeout {
				return response, nil
			}
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

func dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

func busy(status int) bool {
	return slices.Contains([]int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, status)
}

// retryAfter returns the pause that the Retry-After header asks for, or fallback if there is no valid header.
func retryAfter(header http.Header, fallback time.Duration) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return fallback
}
