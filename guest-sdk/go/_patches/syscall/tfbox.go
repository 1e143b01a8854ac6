package syscall

import (
	"sync"
	"tfbox/hook"
	_ "unsafe"
)

//go:wasmimport tfbox:process/system@1.0.0 missing-variable
func tfboxMissingVariable(name string)

//go:wasmimport tfbox:process/system@1.0.0 listed-variables
func tfboxListedVariables()

// TfboxListedVariables is exported for os.
func TfboxListedVariables() { tfboxListedVariables() }

//go:wasmimport tfbox:process/system@1.0.0 report-modes
func tfboxReportModes()

// These defaults are set before other packages initialize, since many read them in their init.
func init() {
	tfboxReportModes()
	for _, variable := range [][2]string{{"HOME", "/tfbox-home"}, {"TMPDIR", "/tfbox-tmp"}, {"USER", "tfbox"}} {
		if _, isGranted := getenvQuietly(variable[0]); !isGranted {
			Setenv(variable[0], variable[1])
		}
	}
}

func Getenv(name string) (value string, found bool) {
	if value, found = getenvQuietly(name); !found {
		// The round trip replaces invalid UTF-8, on which the host traps.
		tfboxMissingVariable(string([]rune(name)))
	}
	return value, found
}

// TfboxTakeMode moves the mode out of the link count, where the host puts it since WASI has no
// field for one. It reports whether the mode is known, and is exported for os.
func TfboxTakeMode(st *Stat_t) bool {
	if st.Nlink>>63 == 1 {
		st.Mode = tfboxFileKinds[st.Filetype&7] | int(st.Nlink>>32&0o7777)
		st.Nlink &= 1<<32 - 1
		at := func(time uint64) Timespec { return Timespec{int64(time / 1e9), int64(time % 1e9)} }
		st.Atim, st.Mtim, st.Ctim = at(st.Atime), at(st.Mtime), at(st.Ctime)
		st.Blksize, st.Blocks = 4096, int64(st.Size+511)/512
	}
	return st.Blksize != 0
}

var tfboxFileKinds = [8]int{
	FILETYPE_BLOCK_DEVICE:     0o060000,
	FILETYPE_CHARACTER_DEVICE: 0o020000,
	FILETYPE_DIRECTORY:        0o040000,
	FILETYPE_REGULAR_FILE:     0o100000,
	FILETYPE_SYMBOLIC_LINK:    0o120000,
}

// Credential is the user that a program should run as. The host refuses such a program.
type Credential struct {
	Uid, Gid    uint32
	Groups      []uint32
	NoSetGroups bool
}

func tfboxSignal(pid int, signal Signal) error {
	if pid == Getpid() || hook.Signal != nil && hook.Signal(max(pid, -pid), signal != 0) {
		return nil
	}
	return ESRCH
}

func (WaitStatus) Exited() bool      { return true }
func (w WaitStatus) ExitStatus() int { return int(w) }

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

// creating keeps O_EXCL and Mkdir exclusive, although each takes two calls to the host.
var creating sync.Mutex

func Open(path string, flags int, mode uint32) (int, error) {
	creating.Lock()
	defer creating.Unlock()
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
	creating.Lock()
	defer creating.Unlock()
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
