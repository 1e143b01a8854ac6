// This program cuts a provider down to the services that some types need, for `tfbox port`. It reads
// the provider's own module, runs none of it, and needs none of its dependencies.
//
// A service is a folder among many alike, which lists outside those folders register. The program
// reads a request in JSON from the file that its argument names, and prints a result.
package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
)

type request struct {
	// Root is the module's folder, and Main that of its main package.
	Root, Main string
	// Module is the module's import path.
	Module string
	Tags   []string
	Types  []string
	// LeastBytes is the size of the services' source below which the provider is left whole.
	LeastBytes int
}

type result struct {
	// Services counts the services that could be cut. With none, the provider is left whole.
	Services int
	Kept     []string
	// Unknown holds the types that the source names nowhere.
	Unknown []string
	// Files maps the path of each changed file to its new text.
	Files map[string]string
}

func main() {
	// Nearly all that is allocated stays in use.
	debug.SetGCPercent(300)
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(path string) error {
	var asked request
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &asked); err != nil {
		return err
	}
	made, err := slice(asked)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(made)
}

func slice(asked request) (result, error) {
	source, err := readModule(asked)
	if err != nil {
		return result{}, err
	}
	services := findServices(source)
	if len(services) == 0 || source.bytesOfServices() < asked.LeastBytes {
		return result{}, nil
	}
	lookups := findLookups(source, services)
	use := newUse(source, lookups, findParts(source, lookups, len(services)))
	use.addPackage(source.main)
	unknown := use.addTypes(asked.Types)

	made := result{Services: len(services), Unknown: unknown, Files: use.cutFiles()}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if services[name].isKept {
			made.Kept = append(made.Kept, name)
		}
	}
	return made, nil
}
