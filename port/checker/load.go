package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Name, Dir            string
	GoFiles, IgnoredGoFiles, Imports []string
	ImportMap                        map[string]string
	Standard                         bool
	Module                           *struct{ Main bool }

	once     sync.Once
	checked  *types.Package
	problems []string
	// renamed maps the name that a file gives to an import, as "FILE NAME", to the import's path.
	renamed map[string]string
}

type listing struct {
	ordered []*listed
	byPath  map[string]*listed
	overlay map[string]string
	files   *token.FileSet
	// turns keeps only a few packages' syntax in memory at once.
	turns chan struct{}
}

func readListing(path string, overlay map[string]string) (*listing, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l := &listing{nil, map[string]*listed{}, overlay, token.NewFileSet(), make(chan struct{}, runtime.NumCPU())}
	for decoder := json.NewDecoder(file); decoder.More(); {
		p := new(listed)
		if err := decoder.Decode(p); err != nil {
			return nil, err
		}
		// Go lists a package after its imports, so this drops only the import that closes a cycle.
		p.Imports = slices.DeleteFunc(p.Imports, func(path string) bool { return l.byPath[path] == nil })
		l.ordered, l.byPath[p.ImportPath] = append(l.ordered, p), p
	}
	return l, nil
}

type failure struct{ Package, Reason string }

// failures checks every package that may build on Linux and not on WebAssembly, and the provider's own.
func (l *listing) failures() []failure {
	all := []failure{}
	suspects := slices.DeleteFunc(slices.Clone(l.ordered), func(p *listed) bool { return !l.isSuspect(p) })
	for _, p := range suspects {
		go l.load(p.ImportPath)
	}
	for _, p := range suspects {
		if l.load(p.ImportPath); len(p.problems) > 0 {
			all = append(all, failure{p.ImportPath, strings.Join(p.problems, "\n")})
		}
	}
	return all
}

func (l *listing) isSuspect(p *listed) bool {
	return !p.Standard && (p.Module != nil && p.Module.Main || p.dependsOnTheSystem() ||
		slices.ContainsFunc(p.Imports, func(path string) bool {
			return path == "syscall" || l.byPath[path] != nil && l.byPath[path].dependsOnTheSystem()
		}))
}

func (p *listed) dependsOnTheSystem() bool {
	isOfThePort := func(name string) bool { return strings.Contains(name, "tfbox") }
	return !p.Standard && (len(p.IgnoredGoFiles) > 0 || slices.ContainsFunc(p.GoFiles, isOfThePort))
}

// load type-checks a package once, after its imports. Only a suspect's function bodies are checked.
func (l *listing) load(path string) *types.Package {
	p := l.byPath[path]
	if path == "unsafe" {
		return types.Unsafe
	} else if p == nil {
		return nil
	}
	p.once.Do(func() {
		for _, imported := range p.Imports {
			go l.load(imported)
		}
		for _, imported := range p.Imports {
			l.load(imported)
		}
		l.turns <- struct{}{}
		defer func() { <-l.turns }()
		config := types.Config{
			IgnoreFuncBodies: !l.isSuspect(p),
			Importer:         importer{l, p},
			Sizes:            types.SizesFor("gc", "wasm"),
			Error:            p.report,
		}
		p.checked, _ = config.Check(path, l.files, l.parse(p), nil)
	})
	return p.checked
}

func (l *listing) parse(p *listed) (files []*ast.File) {
	p.renamed = map[string]string{}
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if real, isReplaced := l.overlay[path]; isReplaced {
			path = real
		}
		source, err := os.ReadFile(path)
		if err != nil {
			p.report(err)
			continue
		}
		file, err := parser.ParseFile(l.files, name, source, parser.SkipObjectResolution)
		if err != nil {
			p.report(err)
		}
		for _, spec := range file.Imports {
			if spec.Name != nil {
				p.renamed[name+" "+spec.Name.Name] = spec.Path.Value
			}
		}
		files = append(files, file)
	}
	return files
}

var undefined = regexp.MustCompile(`^(.+?):\d+:\d+: undefined: (\w+)\.`)

func (p *listed) report(err error) {
	const most = 50
	if len(p.problems) == most {
		return
	}
	// The remedy is for the package that lacks the name, so that has to be known by its path.
	text := err.Error()
	if found := undefined.FindStringSubmatch(text); found != nil {
		if path := p.renamed[found[1]+" "+found[2]]; path != "" {
			text = strings.Replace(text, "undefined: "+found[2], "undefined: "+path, 1)
		}
	}
	p.problems = append(p.problems, text)
}

type importer struct {
	listing *listing
	from    *listed
}

func (i importer) Import(path string) (*types.Package, error) {
	if mapped, ok := i.from.ImportMap[path]; ok {
		path = mapped
	}
	if !slices.Contains(i.from.Imports, path) {
		return nil, os.ErrNotExist
	}
	if found := i.listing.load(path); found != nil && found.Name() != "" {
		return found, nil
	}
	return nil, os.ErrNotExist
}
