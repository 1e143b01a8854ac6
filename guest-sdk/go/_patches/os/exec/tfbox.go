package exec

import "os"

func tfboxDeny(name string) error { return &Error{Name: name, Err: os.TfboxDenyProgram(name)} }
