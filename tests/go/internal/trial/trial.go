// Package trial runs named actions that real providers perform and that a sandbox makes hard.
package trial

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Run does one action to its target, and describes the result.
func Run(ctx context.Context, client *http.Client, action, target string) (string, error) {
	if run, ok := ofTheSystem[action]; ok {
		return run(strings.Fields(target))
	}
	if run, ok := ofSharing[action]; ok {
		return run(ctx, client, target)
	}
	switch action {
	case "dump", "get_as_other", "peer":
		return inspect(client, action, target)
	case "azure":
		return useAzure(client, strings.Fields(target))
	case "panic":
		panic(target)
	case "panic_in_goroutine":
		go func() { panic(target) }()
		time.Sleep(time.Hour)
	case "exit":
		os.Exit(3)
	case "spin":
		// The request tells the test that the spinning starts.
		if _, err := get(client, target); err != nil {
			return "", err
		}
		for {
		}
	case "print":
		fmt.Fprintln(os.Stdout, target)
		fmt.Fprintln(os.Stderr, target)
		return "printed", nil
	case "read":
		content, err := os.ReadFile(target)
		return string(content), err
	case "write":
		return "written", os.WriteFile(target, []byte("from the provider"), 0o644)
	case "home":
		return home(target)
	case "variable":
		var values []string
		for name := range strings.FieldsSeq(target) {
			values = append(values, os.Getenv(name))
		}
		return strings.Join(values, " "), nil
	case "listed_variable":
		for _, variable := range os.Environ() {
			if value, ok := strings.CutPrefix(variable, target+"="); ok {
				return value, nil
			}
		}
		return "", nil
	case "zone":
		zone, err := time.LoadLocation(target)
		if err != nil {
			return "", err
		}
		return time.Date(2020, 7, 1, 12, 0, 0, 0, time.UTC).In(zone).Format(time.RFC3339), nil
	case "random":
		return rand.Text(), nil
	case "get":
		return get(client, target)
	case "get_by_default":
		return get(http.DefaultClient, target)
	case "get_together":
		return getTogether(client, strings.Fields(target))
	case "post":
		return post(context.Background(), client, target)
	case "post_large":
		// The body has no known length, like a streamed upload.
		body := io.MultiReader(strings.NewReader(strings.Repeat("0123456789abcdef", 1<<19)))
		return text(client.Post(target, "text/plain", body))
	}
	return "", fmt.Errorf("there is no action %q", action)
}

func inspect(client *http.Client, action, url string) (string, error) {
	request, err := http.NewRequest("GET", url, nil)
	if err != nil {
		return "", err
	}
	if action == "dump" {
		// SDK v2's logging transport does this for every request.
		dump, err := httputil.DumpRequestOut(request, true)
		return string(dump), err
	}
	if action == "get_as_other" {
		request.Host = "other.example"
	}
	reply, err := client.Do(request)
	if err != nil || reply.TLS == nil {
		return "", err
	}
	return reply.TLS.PeerCertificates[0].IPAddresses[0].String(), nil
}

// home looks for a settings file in the home folder, as SDKs do at startup.
func home(name string) (string, error) {
	folder, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(filepath.Join(folder, name))
	if os.IsNotExist(err) {
		return "absent", nil
	}
	return string(content), err
}

func get(client *http.Client, url string) (string, error) {
	return text(client.Get(url))
}

func post(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, "POST", url, strings.NewReader("from the provider"))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "text/plain")
	return text(client.Do(request))
}

func getTogether(client *http.Client, urls []string) (string, error) {
	bodies, done := make([]string, len(urls)), make(chan error, len(urls))
	for i, url := range urls {
		go func() {
			var err error
			bodies[i], err = get(client, url)
			done <- err
		}()
	}
	for range urls {
		if err := <-done; err != nil {
			return "", err
		}
	}
	return strings.Join(bodies, " "), nil
}

// text returns a reply's body, or only the size and last bytes of a long one.
func text(reply *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if len(body) > 1000 {
		return fmt.Sprintf("%d bytes that end in %s", len(body), body[len(body)-4:]), err
	}
	return string(body), err
}
