package os

import (
	"errors"
	"tfbox/hook"
)

// The host passes no arguments, but a lot of code assumes that Args[0] exists.
func init() { Args = []string{"terraform-provider"} }

// TfboxDenyProgram is exported for os/exec.
func TfboxDenyProgram(name string) error {
	if hook.DenyProgram != nil {
		hook.DenyProgram(name)
	}
	return errors.New("the sandbox can't run programs")
}
