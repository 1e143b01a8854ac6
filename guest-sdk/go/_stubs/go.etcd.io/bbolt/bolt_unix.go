package bbolt

import (
	"errors"
	"time"
)

var errNoMapping = errors.New("the sandbox can't lock or map a file, so bbolt can't open one")

func flock(*DB, bool, time.Duration) error { return errNoMapping }
func funlock(*DB) error                    { return nil }
func mmap(*DB, int) error                  { return errNoMapping }
func munmap(*DB) error                     { return nil }
