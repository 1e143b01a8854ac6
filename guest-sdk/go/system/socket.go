package system

import (
	"io"
	"os"
	"sync"
	"syscall"

	"tfbox/host"
	"tfbox/loop"
)

type socket struct {
	connection       host.Connection
	hasDatagrams     bool
	reading, writing direction
	unread           []byte
	closed           chan struct{}
	closing          sync.Once
}

// direction is the reading or the writing side of a socket.
type direction struct {
	sync.Mutex
	// pending is a job that outlived its deadline. It goes on, so that no bytes are lost.
	pending *host.Job
}

func newSocket(connection host.Connection, hasDatagrams bool) *socket {
	return &socket{connection: connection, hasDatagrams: hasDatagrams, closed: make(chan struct{})}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// await finishes the pending job, or else a new one.
func (s *socket) await(side *direction, deadline <-chan struct{}, start func() host.Job) (host.Outcome, error) {
	if !isClosed(s.closed) && !isClosed(deadline) {
		if side.pending == nil {
			job := start()
			side.pending = &job
		}
		if job := *side.pending; loop.AwaitUnless(job.Subscribe(), deadline, s.closed) {
			side.pending = nil
			return finish(job)
		}
	}
	if isClosed(s.closed) {
		return host.Outcome{}, os.ErrClosed
	}
	return host.Outcome{}, os.ErrDeadlineExceeded
}

func (s *socket) Receive(into []byte, deadline <-chan struct{}) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(s.unread) == 0 && len(into) > 0 {
		outcome, err := s.await(&s.reading, deadline, func() host.Job {
			// A connection's reader serves every call, and must outlast the deadline of the one that dialled.
			if !loop.Current().IsHandler() {
				defer loop.Label(0).Set()()
			}
			return s.connection.Receive()
		})
		if err != nil {
			return 0, err
		}
		if s.unread = outcome.Received; len(s.unread) == 0 && !s.hasDatagrams {
			return 0, io.EOF
		}
	}
	count := copy(into, s.unread)
	if s.unread = s.unread[count:]; s.hasDatagrams {
		s.unread = nil
	}
	return count, nil
}

func (s *socket) Send(content []byte, deadline <-chan struct{}) (sent int, err error) {
	if s.hasDatagrams && len(content) > host.MostPerSend {
		return 0, syscall.EMSGSIZE
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	for sent < len(content) && err == nil {
		_, err = s.await(&s.writing, deadline, func() host.Job {
			part := content[sent:min(len(content), sent+host.MostPerSend)]
			sent += len(part)
			return s.connection.Send(part, !loop.Current().IsHandler())
		})
	}
	return sent, err
}

func (s *socket) ShutDown() (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for hasStarted := false; !hasStarted && err == nil; {
		_, err = s.await(&s.writing, nil, func() host.Job {
			hasStarted = true
			return s.connection.ShutDown()
		})
	}
	return err
}

func (s *socket) Close() error {
	s.closing.Do(func() {
		close(s.closed)
		for _, side := range []*direction{&s.reading, &s.writing} {
			side.Lock()
			if side.pending != nil {
				side.pending.Drop()
			}
			side.Unlock()
		}
		s.connection.Drop()
	})
	return nil
}
