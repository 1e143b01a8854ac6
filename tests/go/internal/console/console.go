// Package console stands for a dependency that can't be built for WebAssembly.
package console

import "syscall"

// Kind says which version of the package was built.
func Kind() string {
	if syscall.Getpgrp() < 0 {
		return "none"
	}
	return "real"
}
