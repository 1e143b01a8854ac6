package main

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// module holds the provider's own packages that its main package imports, however indirectly.
type module struct {
	request
	main     *pkg
	packages map[string]*pkg
	// ordered has each package after its imports.
	ordered   []*pkg
	positions *token.FileSet
	info      types.Info
}

type pkg struct {
	path, name string
	files      []*file
	// service is nil for a package outside the services.
	service *service
	checked *types.Package
}

type file struct {
	pkg     *pkg
	path    string
	text    []byte
	imports []string
	// syntax is nil until the file is parsed whole, which most files never are.
	syntax *ast.File
}

func readModule(asked request) (*module, error) {
	m := &module{request: asked, packages: map[string]*pkg{}, positions: token.NewFileSet()}
	m.info = types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	inside, err := filepath.Rel(asked.Root, asked.Main)
	if err != nil {
		return nil, err
	}
	m.main, err = m.read(path.Join(asked.Module, inside))
	if m.main == nil && err == nil {
		err = os.ErrNotExist
	}
	return m, err
}

// read returns nil for a package of another module.
func (m *module) read(importPath string) (*pkg, error) {
	inside, isOwn := strings.CutPrefix(importPath+"/", m.Module+"/")
	if known := m.packages[importPath]; known != nil || !isOwn {
		return known, nil
	}
	folder := filepath.Join(m.Root, inside)
	entries, err := os.ReadDir(folder)
	if err != nil {
		// Another module may have a path that starts with this one's.
		return nil, nil
	}
	p := &pkg{path: importPath}
	m.packages[importPath] = p
	for _, entry := range entries {
		if m.isBuilt(folder, entry.Name()) {
			if err := m.readFile(p, filepath.Join(folder, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	m.ordered = append(m.ordered, p)
	return p, nil
}

// isBuilt includes the files for Linux, which a port may use.
func (m *module) isBuilt(folder, name string) bool {
	matches := func(system, architecture string) bool {
		target := build.Default
		target.GOOS, target.GOARCH, target.CgoEnabled, target.BuildTags = system, architecture, false, m.Tags
		ok, _ := target.MatchFile(folder, name)
		return ok
	}
	isSource := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
	return isSource && (matches("wasip1", "wasm") || matches("linux", "amd64"))
}

func (m *module) readFile(p *pkg, name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	head, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return err
	}
	f := &file{pkg: p, path: name, text: text}
	p.name, p.files = head.Name.Name, append(p.files, f)
	for _, spec := range head.Imports {
		f.imports = append(f.imports, unquote(spec.Path))
		if _, err := m.read(unquote(spec.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (m *module) bytesOfServices() (total int) {
	for f := range m.files() {
		if f.pkg.service != nil {
			total += len(f.text)
		}
	}
	return total
}

func (m *module) files() iter.Seq[*file] {
	return func(yield func(*file) bool) {
		for _, p := range m.ordered {
			for _, f := range p.files {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// sharedFiles yields the files outside the services, with their names resolved.
func (m *module) sharedFiles() iter.Seq[*file] {
	return func(yield func(*file) bool) {
		for f := range m.files() {
			if f.pkg.service == nil && m.check(f.pkg) != nil && !yield(f) {
				return
			}
		}
	}
}

// parse leaves syntax errors for the build to report.
func (m *module) parse(f *file) *ast.File {
	if f.syntax == nil {
		f.syntax, _ = parser.ParseFile(m.positions, f.path, f.text, parser.SkipObjectResolution)
	}
	return f.syntax
}

// check resolves a package's names. Other modules appear empty to it, as the services do to a
// package outside them, and the errors that follow from that are ignored.
func (m *module) check(p *pkg) *types.Package {
	if p.checked != nil {
		return p.checked
	}
	var files []*ast.File
	for _, f := range p.files {
		files = append(files, m.parse(f))
	}
	p.checked = types.NewPackage(p.path, p.name)
	config := &types.Config{Importer: importer{m, p}, Error: func(error) {}, DisableUnusedImportCheck: true}
	_ = types.NewChecker(config, m.positions, p.checked, &m.info).Files(files)
	return p.checked
}

type importer struct {
	module *module
	from   *pkg
}

func (i importer) Import(importPath string) (*types.Package, error) {
	if p := i.module.packages[importPath]; p != nil && (p.service == nil || i.from.service != nil) {
		return i.module.check(p), nil
	}
	empty := types.NewPackage(importPath, i.module.nameOf(importPath))
	empty.MarkComplete()
	return empty, nil
}

var decoration = regexp.MustCompile(`[/.]v\d+$|[-.]go$`)

// nameOf guesses the name of another module's package from its path.
func (m *module) nameOf(importPath string) string {
	if p := m.packages[importPath]; p != nil {
		return p.name
	}
	return strings.TrimPrefix(path.Base(decoration.ReplaceAllString(importPath, "")), "go-")
}

// packageOf is like importOf, and returns nil for a package of another module.
func (m *module) packageOf(f *file, node ast.Node) *pkg {
	if spec := m.importOf(f, node); spec != nil {
		return m.packages[unquote(spec.Path)]
	}
	return nil
}

// importOf returns the import that a node is, or that an expression such as `ec2.Client` refers to.
func (m *module) importOf(f *file, node ast.Node) *ast.ImportSpec {
	if spec, ok := node.(*ast.ImportSpec); ok {
		return spec
	}
	selector, ok := node.(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	name, ok := selector.X.(*ast.Ident)
	if !ok {
		return nil
	}
	if used := m.info.Uses[name]; used != nil {
		if _, isPackage := used.(*types.PkgName); !isPackage {
			return nil
		}
	}
	for _, spec := range f.syntax.Imports {
		if spec.Name != nil && spec.Name.Name == name.Name || spec.Name == nil && m.nameOf(unquote(spec.Path)) == name.Name {
			return spec
		}
	}
	return nil
}

// typeName returns `PATH.NAME` for an imported type or a pointer to one, and otherwise "".
func (m *module) typeName(f *file, expression ast.Expr) string {
	if pointer, ok := expression.(*ast.StarExpr); ok {
		expression = pointer.X
	}
	if spec := m.importOf(f, expression); spec != nil {
		return unquote(spec.Path) + "." + expression.(*ast.SelectorExpr).Sel.Name
	}
	return ""
}

func unquote(literal *ast.BasicLit) string {
	text, _ := strconv.Unquote(literal.Value)
	return text
}
