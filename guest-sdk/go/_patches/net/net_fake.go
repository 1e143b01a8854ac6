// This file replaces Go's in-memory network with the host's sockets. The rest of the package calls
// it by these names.

package net

import (
	"context"
	"errors"
	"os"
	"syscall"
	"tfbox/hook"
	"time"
)

var errNoListening = errors.New("the sandbox can't listen on a socket")

func socket(ctx context.Context, network string, _, _, _ int, _ bool, local, remote sockaddr,
	_ func(context.Context, string, string, syscall.RawConn) error) (*netFD, error) {
	if remote != nil {
		return tfboxConnect(ctx, network, remote.String())
	}
	if hook.DenyListening != nil && local != nil {
		hook.DenyListening(network, local.String())
	}
	return nil, errNoListening
}

func sysSocket(_, _, _ int) (int, error) { return 0, syscall.ENOSYS }

type fakeNetFD struct {
	hook.Socket
	family                      int
	peer                        sockaddr
	readDeadline, writeDeadline pipeDeadline
}

func (s *fakeNetFD) Read(into []byte) (int, error) {
	count, err := s.Receive(into, s.readDeadline.wait())
	return count, tfboxExplain(err)
}

func (s *fakeNetFD) Write(content []byte) (int, error) {
	count, err := s.Send(content, s.writeDeadline.wait())
	return count, tfboxExplain(err)
}

func tfboxExplain(err error) error {
	if err == os.ErrClosed {
		return ErrClosed
	}
	return err
}

func (s *fakeNetFD) SetReadDeadline(at time.Time) error {
	s.readDeadline.set(at)
	return nil
}

func (s *fakeNetFD) SetWriteDeadline(at time.Time) error {
	s.writeDeadline.set(at)
	return nil
}

func (s *fakeNetFD) SetDeadline(at time.Time) error {
	return errors.Join(s.SetReadDeadline(at), s.SetWriteDeadline(at))
}

func (s *fakeNetFD) closeWrite() error         { return tfboxExplain(s.ShutDown()) }
func (*fakeNetFD) closeRead() error            { return nil }
func (*fakeNetFD) accept(Addr) (*netFD, error) { return nil, errNoListening }
func (*fakeNetFD) dup() (*os.File, error)      { return nil, syscall.ENOSYS }

// Every socket is connected, so all that it receives comes from its peer.
func (s *fakeNetFD) readFrom(into []byte) (int, syscall.Sockaddr, error) {
	count, err := s.Read(into)
	from, _ := s.peer.sockaddr(s.family)
	return count, from, err
}

func tfboxReadFrom[T any](s *fakeNetFD, into []byte, sender *T) (int, error) {
	count, from, err := s.readFrom(into)
	if from, ok := from.(*T); ok {
		*sender = *from
	}
	return count, err
}

func (s *fakeNetFD) readFromInet4(into []byte, sender *syscall.SockaddrInet4) (int, error) {
	return tfboxReadFrom(s, into, sender)
}

func (s *fakeNetFD) readFromInet6(into []byte, sender *syscall.SockaddrInet6) (int, error) {
	return tfboxReadFrom(s, into, sender)
}

func (s *fakeNetFD) readMsg(into, _ []byte, _ int) (int, int, int, syscall.Sockaddr, error) {
	count, from, err := s.readFrom(into)
	return count, 0, 0, from, err
}

func (s *fakeNetFD) readMsgInet4(into, _ []byte, _ int, sender *syscall.SockaddrInet4) (int, int, int, error) {
	count, err := s.readFromInet4(into, sender)
	return count, 0, 0, err
}

func (s *fakeNetFD) readMsgInet6(into, _ []byte, _ int, sender *syscall.SockaddrInet6) (int, int, int, error) {
	count, err := s.readFromInet6(into, sender)
	return count, 0, 0, err
}

func (s *fakeNetFD) writeMsg(content, control []byte, _ syscall.Sockaddr) (int, int, error) {
	if len(control) > 0 {
		return 0, 0, syscall.ENOTSUP
	}
	count, err := s.Write(content)
	return count, 0, err
}

func (s *fakeNetFD) writeMsgInet4(content, control []byte, to *syscall.SockaddrInet4) (int, int, error) {
	return s.writeMsg(content, control, to)
}

func (s *fakeNetFD) writeMsgInet6(content, control []byte, to *syscall.SockaddrInet6) (int, int, error) {
	return s.writeMsg(content, control, to)
}

func (*fakeNetFD) writeTo([]byte, syscall.Sockaddr) (int, error) { return 0, ErrWriteToConnected }

func (*fakeNetFD) writeToInet4([]byte, *syscall.SockaddrInet4) (int, error) {
	return 0, ErrWriteToConnected
}

func (*fakeNetFD) writeToInet6([]byte, *syscall.SockaddrInet6) (int, error) {
	return 0, ErrWriteToConnected
}
