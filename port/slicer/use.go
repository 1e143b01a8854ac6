package main

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// use follows the code from the main package and from the wanted types, and marks all that it reaches.
type use struct {
	*module
	lookups *lookups
	parts   []*part
	byNode  map[ast.Node]*part
	// byMember and byService hold the parts that come into use with a member or with a service.
	byMember  map[types.Object][]*part
	byService map[*service][]*part
	// byName holds the members, which an interface or reflection reaches by their names alone.
	byName map[string][]types.Object
	// optional holds the imports that parts refer to. The others are always in use.
	optional, imports map[*ast.ImportSpec]bool
	packages          map[*pkg]bool
}

func newUse(m *module, l *lookups, parts []*part) *use {
	u := &use{
		module: m, lookups: l, parts: parts,
		byNode: map[ast.Node]*part{}, byMember: map[types.Object][]*part{}, byService: map[*service][]*part{},
		byName:   map[string][]types.Object{},
		optional: map[*ast.ImportSpec]bool{}, imports: map[*ast.ImportSpec]bool{}, packages: map[*pkg]bool{},
	}
	for _, p := range parts {
		u.byNode[p.node] = p
		if p.member != nil {
			u.byMember[p.member] = append(u.byMember[p.member], p)
			u.byName[p.member.Name()] = append(u.byName[p.member.Name()], p.member)
		}
		if _, isAccessor := p.member.(*types.Func); !isAccessor {
			u.byService[p.service] = append(u.byService[p.service], p)
		}
		ast.Inspect(p.node, func(node ast.Node) bool {
			u.optional[m.importOf(p.file, node)] = true
			return true
		})
	}
	return u
}

// addTypes keeps the services of these types, and returns those that the source names nowhere.
func (u *use) addTypes(wanted []string) (unknown []string) {
	files := u.filesNaming(wanted)
	for _, name := range wanted {
		if len(files[name]) == 0 {
			unknown = append(unknown, name)
		}
		for _, f := range files[name] {
			u.keep(f.pkg.service)
		}
	}
	for _, p := range u.parts {
		ast.Inspect(p.node, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && slices.Contains(wanted, unquote(literal)) {
				u.keep(p.service)
			}
			return true
		})
	}
	// A configuration may call a function without naming any type of its service.
	for f := range u.files() {
		if slices.ContainsFunc(f.imports, func(path string) bool { return strings.HasSuffix(path, "-framework/function") }) {
			u.keep(f.pkg.service)
		}
	}
	return unknown
}

func (u *use) keep(s *service) {
	if s == nil || s.isKept {
		return
	}
	s.isKept = true
	u.addPackage(s.root)
	for _, p := range u.byService[s] {
		u.addPart(p)
	}
}

func (u *use) addPackage(p *pkg) {
	if p == nil || u.packages[p] {
		return
	}
	u.packages[p] = true
	// Its code may count on what its registration does.
	if p.service != nil && p.service.root == p {
		u.keep(p.service)
	}
	u.check(p)
	for _, f := range p.files {
		for _, spec := range f.syntax.Imports {
			if !u.optional[spec] {
				u.addImport(spec)
			}
		}
		u.visit(f, f.syntax)
	}
}

func (u *use) addImport(spec *ast.ImportSpec) {
	u.imports[spec] = true
	u.addPackage(u.module.packages[unquote(spec.Path)])
}

func (u *use) addPart(p *part) {
	if p.isUsed {
		return
	}
	p.isUsed = true
	u.addMember(p.member)
	u.visit(p.file, p.node)
}

func (u *use) addMember(member types.Object) {
	for _, p := range u.byMember[member] {
		u.addPart(p)
	}
}

// visit marks what the code under root refers to. It skips the parts there, which have their own turn.
func (u *use) visit(f *file, root ast.Node) {
	ast.Inspect(root, func(node ast.Node) bool {
		if node != root && u.byNode[node] != nil {
			return false
		}
		if _, isImport := node.(*ast.ImportSpec); !isImport || node == root {
			if spec := u.importOf(f, node); spec != nil {
				u.addImport(spec)
			}
		}
		for _, s := range u.lookups.of(f, node) {
			u.keep(s)
		}
		for _, name := range append(methodsOf(node), reflectedNames(node)...) {
			for _, member := range u.byName[name] {
				u.addMember(member)
			}
		}
		if name, ok := node.(*ast.Ident); ok {
			switch used := u.info.Uses[name].(type) {
			case *types.Var:
				u.addMember(used.Origin())
			case *types.Func:
				u.addMember(used.Origin())
			}
		}
		return true
	})
}

// reflectedNames returns the name in a call such as `MethodByName("QueueClient")`.
func reflectedNames(node ast.Node) []string {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) != 1 {
		return nil
	}
	callee, isSelector := call.Fun.(*ast.SelectorExpr)
	name, isLiteral := call.Args[0].(*ast.BasicLit)
	if !isSelector || !isLiteral || callee.Sel.Name != "MethodByName" && callee.Sel.Name != "FieldByName" {
		return nil
	}
	return []string{unquote(name)}
}
