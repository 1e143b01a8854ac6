package os

import (
	"errors"
	"tfbox/hook"
)

// The host gives no arguments, and much code takes the first for granted.
func init() { Args = []string{"terraform-provider"} }

// TfboxDenyProgram is exported for os/exec.
func TfboxDenyProgram(name string) error {
	if hook.DenyProgram != nil {
		hook.DenyProgram(name)
	}
	return errors.New("the sandbox can't run programs")
}
