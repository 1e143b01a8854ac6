package os

import (
	"errors"
	"syscall"
)

// The host passes no arguments, but a lot of code assumes that Args[0] exists.
func init() { Args = []string{"terraform-provider"} }

func fillFileStatFromSys(fs *fileStat, name string) {
	fillFileStatWithoutMode(fs, name)
	if !syscall.TfboxTakeMode(&fs.sys) {
		return
	}
	fs.mode = fs.mode&^ModePerm | FileMode(fs.sys.Mode)&ModePerm
	for i, special := range []FileMode{ModeSticky, ModeSetgid, ModeSetuid} {
		if fs.sys.Mode&(0o1000<<i) != 0 {
			fs.mode |= special
		}
	}
}

func tfboxRefuseProcess(name string) error {
	return &PathError{Op: "exec", Path: name, Err: errors.New("the sandbox runs a program only through os/exec")}
}

// TfboxExited is exported for os/exec.
func TfboxExited(pid int, status uint8) *ProcessState {
	return &ProcessState{pid: pid, status: syscall.WaitStatus(status), rusage: new(syscall.Rusage)}
}
