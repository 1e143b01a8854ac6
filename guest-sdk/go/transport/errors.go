package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"

	"tfbox/host"
	"tfbox/loop"
)

// These are the cases of wasi:http's error-code that the host returns.
const (
	dnsError               = 1
	destinationUnavailable = 3
	connectionRefused      = 6
	connectionTerminated   = 7
	connectionTimeout      = 8
	connectionLimitReached = 11
	tlsCertificateError    = 13
	requestDenied          = 15
	responseTimeout        = 33
	configurationError     = 37
)

// refusal is the error for a request that the sandbox denies. Retrying can't help.
type refusal struct{}

// The message includes "unsupported protocol scheme" because clients such as go-retryablehttp don't
// retry an error with those words.
func (refusal) Error() string {
	return "the sandbox denied the request (as final as an unsupported protocol scheme)"
}

// RetryableError tells the AWS SDK not to retry.
func (refusal) RetryableError() bool { return false }

// explain converts a host error to the type that net/http would return, since retry code checks it.
func explain(err error, request *http.Request) error {
	var code host.ErrorCode
	if !errors.As(err, &code) {
		return err
	}
	dialing := func(cause error) error { return &net.OpError{Op: "dial", Net: "tcp", Err: cause} }
	switch code {
	case requestDenied:
		loop.CheckForStop()
		return refusal{}
	case dnsError:
		return dialing(&net.DNSError{Err: "no such host", Name: request.URL.Hostname(), IsNotFound: true})
	case connectionRefused:
		return dialing(syscall.ECONNREFUSED)
	case destinationUnavailable:
		return dialing(syscall.EHOSTUNREACH)
	case connectionLimitReached:
		return dialing(syscall.EMFILE)
	case connectionTimeout:
		return dialing(os.ErrDeadlineExceeded)
	case responseTimeout:
		return &net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}
	case tlsCertificateError:
		return &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}
	case configurationError:
		return errors.New("tls: the handshake failed")
	case connectionTerminated:
		return io.EOF
	}
	return errors.New("the exchange with the server failed")
}
