// Package transport sends every http.Transport's requests through the host.
package transport

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"tfbox/host"
	"tfbox/loop"
)

// connectionHeaders are not forwarded, because the host manages the connection.
var connectionHeaders = []string{
	"connection", "content-length", "host", "http2-settings", "keep-alive", "proxy-authorization",
	"proxy-connection", "te", "transfer-encoding", "upgrade",
}

// RoundTrip replaces the transport's own RoundTrip. It returns nil, nil for a request that isn't
// for the URL's server, which net/http then sends itself, on whatever its dialer returns.
func RoundTrip(transport *http.Transport, request *http.Request) (*http.Response, error) {
	if url := request.URL; url == nil || url.Host == "" || url.Scheme != "http" && url.Scheme != "https" {
		// net/http either reports the error or has a handler registered for the scheme.
		return nil, nil
	}
	defer loop.Enter(request.Context())()
	if !dialsTheURLsHost(transport, request) {
		return nil, nil
	}
	content, err := readBody(request)
	if err != nil {
		return nil, err
	}
	settings, err := settingsOf(transport, request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := requestContext(transport, request)
	defer cancel()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	response, err := exchange(ctx, request, content, settings)
	if err != nil {
		return nil, explain(err, request)
	}
	return response, decompress(transport, response)
}

func readBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close()
	return io.ReadAll(request.Body)
}

// requestContext combines the request's context, its Cancel channel and the transport's
// ResponseHeaderTimeout into one context.
func requestContext(transport *http.Transport, request *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(request.Context())
	if request.Cancel != nil {
		go func() {
			select {
			case <-request.Cancel:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	if transport.ResponseHeaderTimeout <= 0 {
		return ctx, cancel
	}
	limited, release := context.WithTimeout(ctx, transport.ResponseHeaderTimeout)
	return limited, func() { release(); cancel() }
}

func exchange(ctx context.Context, request *http.Request, content []byte, settings *host.TLSSettings) (*http.Response, error) {
	method, url := request.Method, request.URL
	if method == "" {
		method = http.MethodGet
	}
	future, body, err := host.Send(method, url.Scheme == "https", url.Host, url.RequestURI(), headers(request), settings)
	if err != nil {
		return nil, err
	}
	defer future.Drop()
	if err := writeBody(ctx, body, content); err != nil {
		return nil, err
	}
	if err := loop.Await(ctx, future.Subscribe()); err != nil {
		return nil, err
	}
	reply, err := future.Get()
	if err != nil {
		return nil, err
	}
	defer reply.Drop()
	return readReply(reply, request)
}

func headers(request *http.Request) (all []host.Header) {
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			isLeftOut := name == "User-Agent" && value == ""
			if !isLeftOut && !slices.Contains(connectionHeaders, strings.ToLower(name)) {
				all = append(all, host.Header{Name: name, Value: []byte(strings.TrimSpace(value))})
			}
		}
	}
	if _, isSet := request.Header["User-Agent"]; !isSet {
		all = append(all, host.Header{Name: "User-Agent", Value: []byte("Go-http-client/1.1")})
	}
	return all
}

func writeBody(ctx context.Context, body host.OutgoingBody, content []byte) (err error) {
	stream, isOpen := body.Stream(), true
	for len(content) > 0 && isOpen && err == nil {
		var written int
		if written, isOpen = stream.Write(content); written == 0 && isOpen {
			err = loop.Await(ctx, stream.Subscribe())
		}
		content = content[written:]
	}
	stream.Drop()
	if isOpen && err == nil {
		body.Finish()
	} else {
		body.Drop()
	}
	return err
}

// readReply reads the whole body at once, since providers often fail to close a body. The host has
// already buffered it.
func readReply(reply host.Reply, request *http.Request) (*http.Response, error) {
	response := &http.Response{
		Status:     strings.TrimSpace(strconv.Itoa(reply.Status()) + " " + http.StatusText(reply.Status())),
		StatusCode: reply.Status(),
		Proto:      "HTTP/1.1",
		ProtoMajor: 1,
		ProtoMinor: 1,
		Header:     http.Header{},
		Body:       http.NoBody,
		Request:    request,
		TLS:        connectionState(request.URL),
	}
	for _, header := range reply.Headers() {
		response.Header.Add(header.Name, string(header.Value))
	}
	body := reply.Body()
	defer body.Drop()
	stream := body.Stream()
	defer stream.Drop()
	var content []byte
	for {
		chunk, isOpen, isWhole := stream.Read()
		if !isWhole {
			return nil, io.ErrUnexpectedEOF
		}
		if !isOpen {
			break
		}
		if content = append(content, chunk...); len(chunk) == 0 {
			loop.Await(context.Background(), stream.Subscribe())
		}
	}
	response.ContentLength = int64(len(content))
	if length, err := strconv.ParseInt(response.Header.Get("Content-Length"), 10, 64); err == nil && request.Method == http.MethodHead {
		response.ContentLength = length
	}
	if len(content) > 0 {
		response.Body = io.NopCloser(bytes.NewReader(content))
	}
	return response, nil
}

// decompress decodes gzip in the cases where net/http would have requested it. The adapter doesn't
// request gzip itself, since the host reads a response's text to match rules and mask secrets.
func decompress(transport *http.Transport, response *http.Response) error {
	if transport.DisableCompression || response.Request.Header.Get("Accept-Encoding") != "" ||
		!strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") || response.Body == http.NoBody {
		return nil
	}
	plain, err := gzip.NewReader(response.Body)
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.Body, response.ContentLength, response.Uncompressed = plain, -1, true
	return err
}
