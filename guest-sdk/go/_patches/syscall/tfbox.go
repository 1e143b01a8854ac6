package syscall

import (
	"tfbox/hook"
	_ "unsafe"
)

// These defaults are set before other packages initialize, since many read them in their init.
func init() {
	for _, variable := range [][2]string{{"HOME", "/tfbox-home"}, {"USER", "tfbox"}} {
		if _, isGranted := Getenv(variable[0]); !isGranted {
			Setenv(variable[0], variable[1])
		}
	}
}

// tfboxSetFolder is Chdir without checking the folder, which the policy may not grant access to.
//
//go:linkname tfboxSetFolder tfbox/adapter.setFolder
func tfboxSetFolder(path string) { cwd = path }

func tfboxPrint(fd int, output []byte) bool {
	if hook.Print == nil || fd != Stdout && fd != Stderr {
		return false
	}
	hook.Print(append([]byte(nil), output...))
	return true
}

// WASI has no file modes, so Open, Mkdir and Chmod ask the host to set them.
func createWithMode(path string, isFolder bool, mode uint32) error {
	if hook.CreateWithMode == nil {
		return ENOSYS
	}
	if path[0] != '/' {
		path = joinPath(cwd, path)
	}
	return hook.CreateWithMode(path, isFolder, mode&0o777)
}

func isMissing(path string) bool {
	return hook.CreateWithMode != nil && path != "" && Lstat(path, new(Stat_t)) == ENOENT
}

func Open(path string, flags int, mode uint32) (int, error) {
	if flags&O_CREATE == 0 || !isMissing(path) {
		return openWithoutMode(path, flags, mode)
	}
	const ownersUse = 0o600
	if err := createWithMode(path, false, mode|ownersUse); err != nil {
		return -1, err
	}
	fd, err := openWithoutMode(path, flags&^O_EXCL, mode)
	if err == nil && mode&ownersUse != ownersUse {
		err = createWithMode(path, false, mode)
	}
	return fd, err
}

func Mkdir(path string, mode uint32) error {
	if !isMissing(path) {
		return mkdirWithoutMode(path, mode)
	}
	return createWithMode(path, true, mode)
}

// Chmod can only remove permissions, and only from a regular file.
func Chmod(path string, mode uint32) error {
	var found Stat_t
	if err := Stat(path, &found); err != nil || found.Filetype != FILETYPE_REGULAR_FILE {
		return err
	}
	return createWithMode(path, false, mode)
}
