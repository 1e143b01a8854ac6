// Package console replaces the real package when `tfbox port --stubs` is used.
package console

// Kind says which version of the package was built.
func Kind() string { return "stub" }
