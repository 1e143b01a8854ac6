package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log"
	"net"
	"net/http"
	"net/url"
	"time"

	"example.com/providers/internal/api"
	"example.com/providers/internal/trial"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

const attempts = 4

type client struct {
	api.Client
	pause time.Duration
	// creates is "post", "put_name", "put_collection" or "look_first".
	creates string
	// readsByPost also makes a refresh treat any error as meaning that the object is gone.
	readsByPost bool
}

func configure(d *schema.ResourceData) (any, error) {
	trial.Secrets = append(trial.Secrets, d.Get("client_secret").(string))
	pause, badPause := time.ParseDuration(d.Get("pause").(string))
	timeout, badTimeout := time.ParseDuration(d.Get("timeout").(string))
	transport, badTransport := newTransport(d)
	httpClient := &http.Client{Transport: transport, Timeout: timeout}
	configured := &client{
		Client:      api.Client{URL: d.Get("url").(string), HTTP: httpClient},
		pause:       pause,
		creates:     d.Get("creates").(string),
		readsByPost: d.Get("reads") == "post",
	}
	if d.Get("login").(bool) {
		return configured, configured.call("GET", "/login", nil, nil)
	}
	return configured, errors.Join(badPause, badTimeout, badTransport)
}

func newTransport(d *schema.ResourceData) (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	settings := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: d.Get("insecure").(bool)}
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		DialContext:     dialer.DialContext,
		TLSClientConfig: settings,
	}
	settings.ServerName = d.Get("server").(string)
	if ca := d.Get("ca").(string); ca != "" {
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM([]byte(ca))
	}
	if cert := d.Get("cert").(string); cert != "" {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(d.Get("key").(string)))
		if err != nil {
			return nil, err
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	if proxy := d.Get("proxy").(string); proxy != "" {
		address, err := url.Parse(proxy)
		if err != nil {
			return nil, err
		}
		transport.Proxy = http.ProxyURL(address)
	}
	if socket := d.Get("socket").(string); socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", socket)
		}
	}
	return transport, nil
}

// call retries failed requests, including writes, as careless providers do.
func (c *client) call(method, path string, in, out any) error {
	for attempt := 1; ; attempt++ {
		err := c.Call(context.Background(), method, path, in, out)
		if err == nil || errors.Is(err, api.ErrGone) || attempt == attempts {
			return err
		}
		log.Printf("[WARN] attempt %d failed: %v", attempt, err)
		time.Sleep(c.pause)
	}
}
