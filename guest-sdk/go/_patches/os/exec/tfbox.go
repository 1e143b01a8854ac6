package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"tfbox/hook"
)

var (
	// tfboxRunning holds the function that kills each program, by an id that only this instance knows.
	tfboxRunning sync.Map
	tfboxStarted atomic.Int64
	errKilled    = errors.New("killed")
)

func init() {
	hook.Signal = func(pid int, shouldKill bool) bool {
		kill, isRunning := tfboxRunning.Load(pid)
		if isRunning && shouldKill {
			kill.(context.CancelCauseFunc)(errKilled)
		}
		return isRunning
	}
}

// Start has the host run the program. It gets all of its input first, and its output comes at its end.
func (c *Cmd) Start() error {
	switch {
	case c.Process != nil:
		return errors.New("exec: already started")
	case c.Err != nil:
		return c.Err
	case hook.Run == nil:
		return errors.New("exec: the sandbox runs no program before the provider has started")
	case len(c.ExtraFiles) > 0 || c.SysProcAttr != nil && (c.SysProcAttr.Credential != nil || c.SysProcAttr.Chroot != ""):
		return errors.New("exec: the sandbox can't give a program more files, another user or another root")
	}
	pid := 1000 + int(tfboxStarted.Add(1))
	c.Process, c.tfboxDone = &os.Process{Pid: pid}, make(chan error, 1)
	ctx, kill := context.WithCancelCause(cmp.Or(c.ctx, context.Background()))
	tfboxRunning.Store(pid, kill)
	go func() {
		defer kill(nil)
		err := c.tfboxRun(ctx, pid)
		tfboxRunning.Delete(pid)
		for _, pipe := range c.tfboxPipes {
			pipe.CloseWithError(err)
		}
		c.tfboxDone <- err
		close(c.tfboxDone)
	}()
	return nil
}

func (c *Cmd) tfboxRun(ctx context.Context, pid int) (err error) {
	command := hook.Command{Words: append([]string{c.Path}, c.argv()[1:]...), Folder: c.Dir}
	for _, variable := range c.Environ() {
		if !slices.Contains(hook.FirstEnvironment, variable) && !strings.HasPrefix(variable, "PWD=") {
			command.Variables = append(command.Variables, variable)
		}
	}
	if pipe, isPipe := c.Stdin.(*tfboxBuffer); isPipe {
		context.AfterFunc(ctx, pipe.close)
	}
	if c.Stdin != nil && c.Stdin != io.Reader(os.Stdin) {
		if command.Input, err = io.ReadAll(c.Stdin); err != nil {
			return err
		}
	}
	exit, err := hook.Run(ctx, command)
	if err != nil && context.Cause(ctx) == errKilled {
		exit.Status, err = 128+9, nil
	} else if errors.Is(err, os.ErrNotExist) {
		err = ErrNotFound
	}
	if err != nil {
		return &Error{Name: c.Path, Err: err}
	}
	c.ProcessState = os.TfboxExited(pid, exit.Status)
	for _, stream := range []struct {
		to      io.Writer
		content []byte
	}{{c.Stdout, exit.Output}, {c.Stderr, exit.Errors}} {
		pipe, isPipe := stream.to.(*io.PipeWriter)
		if place := slices.Index(c.tfboxPipes, pipe); isPipe && place >= 0 {
			// The caller may read its pipes in either order, or not at all.
			c.tfboxPipes = slices.Delete(c.tfboxPipes, place, place+1)
			go func() { pipe.Write(stream.content); pipe.Close() }()
		} else if stream.to != nil && len(stream.content) > 0 {
			_, failed := stream.to.Write(stream.content)
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (c *Cmd) Wait() error {
	if c.Process == nil {
		return errors.New("exec: not started")
	}
	err, isFirst := <-c.tfboxDone
	switch {
	case !isFirst:
		return errors.New("exec: Wait was already called")
	case err == nil && !c.ProcessState.Success():
		return &ExitError{ProcessState: c.ProcessState}
	}
	return err
}

// tfboxBuffer is a pipe that takes any amount before its reader has started, as a system's nearly does.
type tfboxBuffer struct {
	content []byte
	closed  context.Context
	close   context.CancelFunc
}

func (b *tfboxBuffer) Write(content []byte) (int, error) {
	if b.closed.Err() != nil {
		return 0, os.ErrClosed
	}
	b.content = append(b.content, content...)
	return len(content), nil
}

func (b *tfboxBuffer) Read(into []byte) (int, error) {
	<-b.closed.Done()
	if len(b.content) == 0 {
		return 0, io.EOF
	}
	count := copy(into, b.content)
	b.content = b.content[count:]
	return count, nil
}

func (b *tfboxBuffer) Close() error {
	b.close()
	return nil
}

func (c *Cmd) tfboxInputPipe() io.WriteCloser {
	buffer := new(tfboxBuffer)
	buffer.closed, buffer.close = context.WithCancel(context.Background())
	c.Stdin = buffer
	return buffer
}

func (c *Cmd) tfboxOutputPipe(stream *io.Writer) io.ReadCloser {
	reader, writer := io.Pipe()
	*stream, c.tfboxPipes = writer, append(c.tfboxPipes, writer)
	return reader
}
