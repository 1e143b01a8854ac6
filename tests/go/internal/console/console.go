// Package console stands for a dependency that needs a stub, since its one call would panic in the sandbox.
package console

import "syscall"

// Kind says which version of the package was built.
func Kind() string {
	if syscall.Getpgrp() < 0 {
		return "none"
	}
	return "real"
}
