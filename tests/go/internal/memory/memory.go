//go:build unix

// Package memory stands for a dependency that has no file for WebAssembly, and makes system calls.
package memory

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Lock keeps the process's memory out of swap.
func Lock() error {
	return unix.Mlockall(syscall.MCL_CURRENT | unix.MCL_FUTURE)
}
