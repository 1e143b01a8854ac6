package http

import (
	"errors"
	"tfbox/hook"
)

func tfboxRoundTrip(transport *Transport, request *Request) (*Response, error) {
	if hook.RoundTrip == nil {
		request.closeBody()
		return nil, errors.New("the sandbox sends no request before the provider has started")
	}
	response, err := hook.RoundTrip(transport, request)
	if err != nil {
		return nil, err
	}
	if response := response.(*Response); response != nil {
		return response, nil
	}
	return transport.roundTrip(request)
}
