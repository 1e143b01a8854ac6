package trial

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"example.com/providers/internal/memory"
)

// ofTheSystem holds the actions that use sockets, programs and files. Each gets its target's words.
var ofTheSystem = map[string]func([]string) (string, error){
	"listen": func(words []string) (string, error) {
		listener, err := net.Listen("tcp", words[0])
		if err != nil {
			return "", err
		}
		return "opened", listener.Close()
	},
	"resolve": func(words []string) (string, error) {
		addresses, err := net.LookupHost(words[0])
		return strings.Join(addresses, " "), err
	},
	"ping": func(words []string) (string, error) { return ping(net.Dial(words[0], words[1])) },
	"ping_with_tls": func(words []string) (string, error) {
		return ping(tls.Dial("tcp", words[0], nil))
	},
	"ping_by_address": func(words []string) (string, error) {
		address, err := net.ResolveTCPAddr("tcp4", words[0])
		if err != nil {
			return "", err
		}
		return ping(net.DialTCP("tcp", nil, address))
	},
	"ping_from": func(words []string) (string, error) {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(words[0])}}
		return ping(dialer.Dial("tcp", words[1]))
	},
	"ping_by_own_dns": func(words []string) (string, error) {
		dial := func(context.Context, string, string) (net.Conn, error) { return nil, io.EOF }
		dialer := net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: dial}}
		return ping(dialer.Dial("tcp", words[0]))
	},
	"ping_by_reader": pingByReader,
	"kill":           kill,
	"ping_late":      pingLate,
	"run":            run,
	"pipe":           pipe,
	"lock_memory":    func([]string) (string, error) { return "locked", memory.Lock() },
	"mode":           mode,
	"scratch":        scratch,
	"fill": func([]string) (string, error) {
		for {
			// Each file is removed at once, and stays open.
			file, err := os.CreateTemp("", "")
			if err != nil {
				return "", err
			}
			defer file.Close()
			os.Remove(file.Name())
			if _, err := file.Write(make([]byte, 1<<19)); err != nil {
				return "", err
			}
		}
	},
}

func ping(connection net.Conn, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer connection.Close()
	if _, err := io.WriteString(connection, "ping\r\n"); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(connection).ReadString('\n')
	if line = strings.TrimSpace(line); line == "no" {
		return "", errors.New("the server refused")
	}
	return line, err
}

// pingLate lets a read time out first, which must lose none of the later reply.
func pingLate(words []string) (string, error) {
	connection, err := net.Dial("tcp", words[0])
	if err != nil {
		return "", err
	}
	connection.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if _, err := connection.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return "", fmt.Errorf("the read ended with %v", err)
	}
	return ping(connection, connection.SetReadDeadline(time.Time{}))
}

// pingByReader leaves the reading to a goroutine, as drivers that share a connection do.
func pingByReader(words []string) (string, error) {
	connection, err := net.Dial("tcp", words[0])
	if err != nil {
		return "", err
	}
	defer connection.Close()
	read := make(chan error)
	go func() {
		_, err := connection.Read(make([]byte, 1))
		read <- err
	}()
	io.WriteString(connection, "ping\n")
	return "answered", <-read
}

// kill ends a program's process group, as a provider does at its own time-out.
func kill(words []string) (string, error) {
	command := exec.Command(words[0])
	command.Dir, command.SysProcAttr = ".", &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return "", err
	}
	time.Sleep(200 * time.Millisecond)
	err := syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	return fmt.Sprint(command.Wait()), err
}

// run takes leading NAME=value words as variables.
func run(words []string) (string, error) {
	environment := os.Environ()
	for ; strings.Contains(words[0], "="); words = words[1:] {
		environment = append(environment, words[0])
	}
	command := exec.Command(words[0], words[1:]...)
	command.Env = environment
	output, err := command.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return fmt.Sprintf("status %d: %s", exit.ExitCode(), exit.Stderr), nil
	}
	return string(output), err
}

func pipe(words []string) (string, error) {
	command := exec.Command(words[0], words[1:]...)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return "", err
	}
	io.WriteString(input, "through a pipe")
	input.Close()
	said, err := io.ReadAll(output)
	return string(said), errors.Join(err, command.Wait())
}

// mode asks in each of the three ways that Go has.
func mode(words []string) (string, error) {
	file, err := os.Open(words[0])
	if err != nil {
		return "", err
	}
	defer file.Close()
	entries, err := os.ReadDir(filepath.Dir(words[0]))
	if err != nil {
		return "", err
	}
	byName, _ := os.Stat(words[0])
	byHandle, _ := file.Stat()
	byListing, _ := entries[0].Info()
	return fmt.Sprint(byName.Mode(), byHandle.Mode(), byListing.Mode()), nil
}

// scratch moves a temporary file into a cache, and returns what the cache has gathered.
func scratch(words []string) (string, error) {
	cache, _ := os.UserCacheDir()
	cache = filepath.Join(cache, "trial")
	file, err := os.CreateTemp("", "trial")
	if err != nil {
		return "", err
	}
	earlier, _ := os.ReadFile(filepath.Join(cache, "notes"))
	_, err = file.WriteString(string(earlier) + words[0])
	err = errors.Join(err, file.Close(), os.MkdirAll(cache, 0o755), os.Rename(file.Name(), filepath.Join(cache, "notes")))
	content, failed := os.ReadFile(filepath.Join(cache, "notes"))
	return string(content), errors.Join(err, failed)
}
