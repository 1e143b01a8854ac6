package host

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"tfbox/abi"
)

// These are wasi:http's handles.
type (
	OutgoingBody uint32
	FutureReply  uint32
	Reply        uint32
	IncomingBody uint32
)

// Header is one header of a request or response.
type Header struct {
	Name  string
	Value []byte
}

// ErrorCode is the index of a case of wasi:http's error-code.
type ErrorCode uint8

// failure is wasi:http's error-code. Its payload is not decoded, because the host gives the user
// more detail than the payload has.
type failure struct {
	Code    ErrorCode
	Payload struct{ A, B, C uint64 }
}

type handle = abi.Result[uint32, abi.Unit]

// methods is in the order of the cases of wasi:http's method.
var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}

// sending keeps one request's TLS settings from being used for another.
var sending sync.Mutex

// Send starts a request. Its body must then be finished or dropped. settings may be nil.
func Send(method string, isHTTPS bool, authority, target string, headers []Header, settings *TLSSettings) (FutureReply, OutgoingBody, error) {
	fields := newFields()
	for _, header := range headers {
		added := abi.Import[abi.Result[abi.Unit, uint8]](func(result uint32) {
			appendField(fields, abi.Text(header.Name), string(header.Value), result)
		})
		if added.Failed() {
			dropFields(fields)
			return 0, 0, fmt.Errorf("the header %q is not valid, or is the host's to set", header.Name)
		}
	}
	request := newRequest(fields)
	known := slices.Index(methods, method)
	if known < 0 {
		known = len(methods)
	}
	if setMethod(request, uint32(known), abi.Text(method)) || setScheme(request, true, isHTTPS, "") ||
		setAuthority(request, true, abi.Text(authority)) || setTarget(request, true, abi.Text(target)) {
		dropRequest(request)
		return 0, 0, errors.New("the method or the URL is not valid")
	}
	body := OutgoingBody(abi.Import[handle](func(result uint32) { requestBody(request, result) }).Ok)
	sending.Lock()
	if settings != nil {
		settings.use()
	}
	sent := abi.Import[abi.Result[FutureReply, failure]](func(result uint32) { send(request, false, 0, result) })
	sending.Unlock()
	if sent.Failed() {
		body.Drop()
		return 0, 0, sent.Err.Code
	}
	return sent.Ok, body, nil
}

func (b OutgoingBody) Stream() OutputStream {
	return OutputStream(abi.Import[handle](func(result uint32) { writeBody(b, result) }).Ok)
}

// Finish completes the body, and is called instead of Drop. Its error is ignored, because the
// request then fails too and its result gives the cause.
func (b OutgoingBody) Finish() {
	abi.Import[abi.Result[abi.Unit, failure]](func(result uint32) { finishBody(b, false, 0, result) })
}

func (b OutgoingBody) Drop() { dropOutgoingBody(b) }

// Get may be called once, when the future is ready.
func (f FutureReply) Get() (Reply, error) {
	type outcome = abi.Result[abi.Result[Reply, failure], abi.Unit]
	got := abi.Import[*outcome](func(result uint32) { getReply(f, result) }).Ok
	if got.Failed() {
		return 0, got.Err.Code
	}
	return got.Ok, nil
}

func (f FutureReply) Subscribe() Pollable { return subscribeReply(f) }
func (f FutureReply) Drop()               { dropFuture(f) }

func (r Reply) Status() int { return int(status(r)) }

func (r Reply) Headers() []Header {
	fields := replyFields(r)
	defer dropFields(fields)
	return abi.Import[[]Header](func(result uint32) { entries(fields, result) })
}

func (r Reply) Body() IncomingBody {
	return IncomingBody(abi.Import[handle](func(result uint32) { consume(r, result) }).Ok)
}

func (r Reply) Drop() { dropReply(r) }

func (b IncomingBody) Stream() InputStream {
	return InputStream(abi.Import[handle](func(result uint32) { readBody(b, result) }).Ok)
}

func (b IncomingBody) Drop() { dropIncomingBody(b) }

func (c ErrorCode) Error() string { return fmt.Sprintf("wasi:http error %d", uint8(c)) }

//go:wasmimport wasi:http/types@0.2.12 [constructor]fields
func newFields() uint32

//go:wasmimport wasi:http/types@0.2.12 [method]fields.append
func appendField(fields uint32, name, value string, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [method]fields.entries
func entries(fields, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]fields
func dropFields(fields uint32)

//go:wasmimport wasi:http/types@0.2.12 [constructor]outgoing-request
func newRequest(fields uint32) uint32

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-method
func setMethod(request, known uint32, other string) (failed bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-scheme
func setScheme(request uint32, isSet, isHTTPS bool, other string) (failed bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-authority
func setAuthority(request uint32, isSet bool, authority string) (failed bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-path-with-query
func setTarget(request uint32, isSet bool, target string) (failed bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.body
func requestBody(request, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]outgoing-request
func dropRequest(request uint32)

//go:wasmimport wasi:http/outgoing-handler@0.2.12 handle
func send(request uint32, hasOptions bool, options, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-body.write
func writeBody(body OutgoingBody, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [static]outgoing-body.finish
func finishBody(body OutgoingBody, hasTrailers bool, trailers, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]outgoing-body
func dropOutgoingBody(OutgoingBody)

//go:wasmimport wasi:http/types@0.2.12 [method]future-incoming-response.get
func getReply(future FutureReply, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [method]future-incoming-response.subscribe
func subscribeReply(FutureReply) Pollable

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]future-incoming-response
func dropFuture(FutureReply)

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.status
func status(Reply) uint32

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.headers
func replyFields(Reply) uint32

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.consume
func consume(reply Reply, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]incoming-response
func dropReply(Reply)

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-body.stream
func readBody(body IncomingBody, result uint32)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]incoming-body
func dropIncomingBody(IncomingBody)
