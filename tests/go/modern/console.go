//go:build console

package main

import "example.com/providers/internal/console"

// With this tag the provider can be ported only with a stub.
func init() { consoleKind = console.Kind() }
