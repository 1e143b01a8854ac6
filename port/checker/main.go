// This program type-checks a provider's source for `tfbox port`, and runs none of it.
//
//	checker check OVERLAY LISTING                  prints the packages that fail, as JSON
//	checker declare OVERLAY LISTING LINUX PACKAGE  prints a file with the names that only Linux has
//
// LISTING and LINUX hold the output of `go list -deps -json`, for WebAssembly and for Linux.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
)

func main() {
	// Nearly all that is allocated stays in use.
	debug.SetGCPercent(300)
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(command string, arguments []string) error {
	var overlay struct{ Replace map[string]string }
	text, err := os.ReadFile(arguments[0])
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &overlay); err != nil {
		return err
	}
	wasm, err := readListing(arguments[1], overlay.Replace)
	if err != nil {
		return err
	}
	if command == "check" {
		return json.NewEncoder(os.Stdout).Encode(wasm.failures())
	}
	linux, err := readListing(arguments[2], nil)
	if err != nil {
		return err
	}
	_, err = fmt.Print(declare(linux.load(arguments[3]), wasm.load(arguments[3]), wasm.load("syscall")))
	return err
}
