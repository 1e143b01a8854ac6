package main

import (
	"bytes"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// lookups knows how code can reach a service that it doesn't import: by asking the shared code for
// the service's name, or for the type of client that the service makes. Such code would compile
// without the service, and fail when it ran.
type lookups struct {
	module         *module
	byName, byType sets[string, *service]
	// required holds the names of the methods that the shared code's interfaces have.
	required map[string]bool
}

// mostMakers is the most services that make one type of client. A commoner type is no service's own.
const mostMakers = 2

func findLookups(m *module, services map[string]*service) *lookups {
	l := &lookups{m, sets[string, *service]{}, sets[string, *service]{}, map[string]bool{}}
	for name, s := range services {
		l.byName.add(name, s)
	}
	var signs [][]byte
	for f := range m.sharedFiles() {
		ast.Inspect(f.syntax, func(node ast.Node) bool {
			for _, name := range methodsOf(node) {
				if !l.required[name] {
					l.required[name], signs = true, append(signs, []byte(") "+name+"("))
				}
			}
			return true
		})
	}
	for f := range m.files() {
		if s := f.pkg.service; s != nil && s.root == f.pkg && containsAny(f.text, signs) {
			l.addMethods(f)
		}
	}
	for name, makers := range l.byType {
		if len(makers) > mostMakers {
			delete(l.byType, name)
		}
	}
	return l
}

func methodsOf(node ast.Node) (names []string) {
	if it, ok := node.(*ast.InterfaceType); ok {
		for _, method := range it.Methods.List {
			for _, name := range method.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

// addMethods records what a service's methods give to the shared code.
func (l *lookups) addMethods(f *file) {
	for _, declaration := range l.module.parse(f).Decls {
		method, ok := declaration.(*ast.FuncDecl)
		if !ok || method.Recv == nil || method.Body == nil || !l.required[method.Name.Name] || method.Type.Results.NumFields() == 0 {
			continue
		}
		result := method.Type.Results.List[0].Type
		if name := l.module.typeName(f, result); name != "" && !isOfTheSDK(name) {
			l.byType.add(name, f.pkg.service)
		}
		if kind, ok := result.(*ast.Ident); !ok || kind.Name != "string" || len(method.Body.List) != 1 {
			continue
		}
		if only, ok := method.Body.List[0].(*ast.ReturnStmt); ok && len(only.Results) == 1 {
			if name := l.module.constantOf(f, only.Results[0]); !l.module.mayBeAType(name) {
				l.byName.add(name, f.pkg.service)
			}
		}
	}
	delete(l.byName, "")
}

// isOfTheSDK reports whether a type is from Go's library or from HashiCorp's.
func isOfTheSDK(name string) bool {
	first, _, hasFolder := strings.Cut(name, "/")
	return !hasFolder || !strings.Contains(first, ".") || strings.Contains(name, "/terraform-plugin-")
}

// of returns the services that one node may look up.
func (l *lookups) of(f *file, node ast.Node) (found []*service) {
	var keys []ast.Expr
	switch it := node.(type) {
	case *ast.SelectorExpr:
		for s := range l.byType[l.module.typeName(f, it)] {
			found = append(found, s)
		}
	case *ast.CallExpr:
		if l.module.sharedObject(it.Fun) != nil {
			keys = it.Args
		}
	case *ast.IndexExpr:
		if table := l.module.sharedObject(it.X); table != nil && mayHoldServices(table) {
			keys = []ast.Expr{it.Index}
		}
	}
	for _, key := range keys {
		for s := range l.byName[l.module.constantOf(f, key)] {
			found = append(found, s)
		}
	}
	return found
}

// mayHoldServices is false for a map of settings, whose keys are often named after services.
func mayHoldServices(variable types.Object) bool {
	table, ok := variable.Type().Underlying().(*types.Map)
	if !ok {
		return true
	}
	switch element := table.Elem().Underlying().(type) {
	case *types.Basic:
		return element.Kind() == types.Invalid
	case *types.Interface:
		isLocal := variable.Parent() != nil && variable.Parent() != variable.Pkg().Scope()
		return !isLocal || !element.Empty()
	}
	return true
}

// sharedObject returns what an expression names, if the provider declares that outside its services.
func (m *module) sharedObject(expression ast.Expr) types.Object {
	switch it := expression.(type) {
	case *ast.IndexExpr:
		return m.sharedObject(it.X)
	case *ast.IndexListExpr:
		return m.sharedObject(it.X)
	case *ast.SelectorExpr:
		return m.sharedObject(it.Sel)
	case *ast.Ident:
		if used := m.info.Uses[it]; used != nil && used.Pkg() != nil {
			if p := m.packages[used.Pkg().Path()]; p != nil && p.service == nil {
				return used
			}
		}
	}
	return nil
}

// constantOf returns the value of a string literal or of a named string constant, and otherwise "".
func (m *module) constantOf(f *file, expression ast.Expr) string {
	var named types.Object
	switch it := expression.(type) {
	case *ast.BasicLit:
		if it.Kind == token.STRING {
			return unquote(it)
		}
	case *ast.SelectorExpr:
		if p := m.packageOf(f, it); p != nil && p.declaresAConstant(it.Sel.Name) {
			named = m.check(p).Scope().Lookup(it.Sel.Name)
		}
	case *ast.Ident:
		m.check(f.pkg)
		named = m.info.Uses[it]
	}
	if it, ok := named.(*types.Const); ok && it.Val().Kind() == constant.String {
		return constant.StringVal(it.Val())
	}
	return ""
}

// declaresAConstant is a quick test that spares most services a type check.
func (p *pkg) declaresAConstant(name string) bool {
	return p.checked != nil || slices.ContainsFunc(p.files, func(f *file) bool {
		return bytes.Contains(f.text, []byte("const "+name+" ")) || bytes.Contains(f.text, []byte("\t"+name+" "))
	})
}
