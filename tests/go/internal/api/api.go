// Package api is a client for the tests' fake server.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ErrGone is returned for a 404.
var ErrGone = errors.New("no such object")

// Object is what the providers manage.
type Object struct {
	ID     string            `json:"id,omitempty"`
	Name   string            `json:"name"`
	Colour string            `json:"colour,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Ports  []int64           `json:"ports,omitempty"`
	Secret string            `json:"secret,omitempty"`
	// Pending is set by a server that hasn't finished making the object.
	Pending bool `json:"pending,omitempty"`
}

// Client talks to one server.
type Client struct {
	URL  string
	HTTP *http.Client
}

// Call sends in as JSON and decodes the reply into out. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	var body io.Reader
	if in != nil {
		encoded, err := json.Marshal(in)
		if err != nil {
			return err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return err
	}
	reply, err := c.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return ErrGone
	case reply.StatusCode >= 300:
		return fmt.Errorf("%s %s: %s", method, path, reply.Status)
	case out == nil:
		return nil
	}
	return json.NewDecoder(reply.Body).Decode(out)
}
