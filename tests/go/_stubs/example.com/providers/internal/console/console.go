// Package console is laid over the real one by `tfbox port --stubs`.
package console

// Kind says which version of the package was built.
func Kind() string { return "stub" }
