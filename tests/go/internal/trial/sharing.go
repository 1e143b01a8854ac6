package trial

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

var (
	parent  sync.Mutex
	counter atomic.Int64
	jobs    = make(chan func())
	garbage atomic.Pointer[[1024]byte]
)

func init() {
	go func() {
		for job := range jobs {
			job()
		}
	}()
}

// ofSharing holds the actions that work only if a provider's operations share one process.
var ofSharing = map[string]func(context.Context, *http.Client, string) (string, error){
	"count": func(context.Context, *http.Client, string) (string, error) {
		return fmt.Sprint(counter.Add(1)), nil
	},
	"post_with_mutex": func(ctx context.Context, client *http.Client, url string) (string, error) {
		parent.Lock()
		defer parent.Unlock()
		return post(ctx, client, url)
	},
	// This one ignores its context, and every error.
	"poll_with_mutex": func(_ context.Context, client *http.Client, url string) (string, error) {
		parent.Lock()
		defer parent.Unlock()
		for range 5 {
			get(client, url)
			time.Sleep(10 * time.Minute)
		}
		return "gave up", nil
	},
	"post_by_worker": func(_ context.Context, client *http.Client, url string) (string, error) {
		return postByWorker(context.Background(), client, url)
	},
	"post_by_worker_with_context": postByWorker,
	// The goroutine outlives the operation, and waits for the test's word.
	"leave_a_writer": func(_ context.Context, client *http.Client, url string) (string, error) {
		go func() {
			for answer := ""; answer != "now"; time.Sleep(20 * time.Millisecond) {
				answer, _ = get(client, url+"/when")
			}
			post(context.Background(), client, url+"/stray")
			get(client, url+"/tried")
		}()
		return "left", nil
	},
	"compute": func(_ context.Context, client *http.Client, url string) (string, error) {
		for _, err := get(client, url); err == nil; {
			garbage.Store(new([1024]byte))
		}
		return "", fmt.Errorf("no reply from %s", url)
	},
}

func postByWorker(ctx context.Context, client *http.Client, url string) (body string, err error) {
	done := make(chan struct{})
	jobs <- func() {
		defer close(done)
		body, err = post(ctx, client, url)
	}
	<-done
	return body, err
}
