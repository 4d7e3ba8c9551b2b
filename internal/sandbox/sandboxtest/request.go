package sandboxtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is what a Proxy has seen of one request.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Watch is set for a watch.
	Watch bool
	// Write is true if the request may change the cluster. It is false for reads, dry runs and access reviews.
	Write bool
	// WriteNumber counts writes from 1 in order of arrival. It is 0 for other requests.
	WriteNumber int
}

// String returns the method and the path.
func (r Request) String() string {
	return r.Method + " " + r.Path
}

// readRequest converts r to a Request. It restores r's body so that the request can still be forwarded.
func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body}
	switch r.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		request.Write = !request.isReview() && !request.isDryRun()
	default:
		watch := request.Query.Get("watch")
		request.Watch = watch == "true" || watch == "1"
	}
	return request, nil
}

// isReview reports whether the request asks who a user is or what they may do.
func (r Request) isReview() bool {
	return strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/") ||
		strings.HasPrefix(r.Path, "/apis/authentication.k8s.io/")
}

func (r Request) isDryRun() bool {
	if r.Method != http.MethodDelete || len(r.Body) == 0 {
		return r.Query.Has("dryRun")
	}
	// The server takes a deletion's options from the body, and then ignores the query.
	var options metav1.DeleteOptions
	var err error
	if r.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
		_, _, err = scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, &options)
	} else {
		err = json.Unmarshal(r.Body, &options)
	}
	return err == nil && len(options.DryRun) > 0
}
