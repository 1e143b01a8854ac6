package main

import (
	"go/ast"
	"go/token"
	"go/types"
)

// part is a piece of the shared code that exists for one service, and is cut unless something uses it.
type part struct {
	file *file
	node ast.Node
	// service is nil for a member that belongs to none.
	service *service
	// member is the field or the accessor that the part declares or sets. It is nil for an entry of a
	// list that registers services.
	member types.Object
	isUsed bool
}

// manyServices is how many services make a list a registry, however many more the provider has.
const manyServices = 8

// finder collects the parts. It takes only those that stand among their like for other services,
// so that a list which merely mentions a service stays whole.
type finder struct {
	*module
	lookups *lookups
	total   int
	// entryPoints holds the services for which the shared code uses each name, such as Registration.
	entryPoints sets[string, *service]
	parts       []*part
	taken       map[ast.Node]bool
}

func findParts(m *module, l *lookups, services int) []*part {
	x := &finder{m, l, services, sets[string, *service]{}, nil, map[ast.Node]bool{}}
	for f := range m.sharedFiles() {
		ast.Inspect(f.syntax, func(node ast.Node) bool {
			selector, ok := node.(*ast.SelectorExpr)
			if p := m.packageOf(f, node); ok && p != nil && p.service != nil {
				x.entryPoints.add(selector.Sel.Name, p.service)
			}
			return true
		})
	}
	for f := range m.sharedFiles() {
		ast.Inspect(f.syntax, func(node ast.Node) bool {
			if !x.taken[node] {
				x.addEntries(f, x.entriesOf(node))
			}
			return !x.taken[node]
		})
	}
	x.addMembers()
	return x.parts
}

func (x *finder) isMany(count int) bool {
	return count >= manyServices || count > 1 && 2*count >= x.total
}

// entriesOf returns the children of a node that could each be left out.
func (x *finder) entriesOf(node ast.Node) (entries []ast.Node) {
	switch it := node.(type) {
	case *ast.File:
		for _, spec := range it.Imports {
			if spec.Name != nil && spec.Name.Name == "_" {
				entries = append(entries, spec)
			}
		}
	case *ast.CompositeLit:
		if array, ok := it.Type.(*ast.ArrayType); !ok || array.Len == nil {
			entries = nodes(it.Elts)
		}
	case *ast.CallExpr:
		if name, ok := it.Fun.(*ast.Ident); ok && name.Name == "append" && len(it.Args) > 0 && !it.Ellipsis.IsValid() {
			entries = nodes(it.Args[1:])
		} else if callee := x.sharedObject(it.Fun); callee != nil && !it.Ellipsis.IsValid() {
			if signature, ok := callee.Type().(*types.Signature); ok && signature.Variadic() {
				entries = nodes(it.Args[min(signature.Params().Len()-1, len(it.Args)):])
			}
		}
	case *ast.BlockStmt:
		entries = nodes(it.List)
	}
	return entries
}

func nodes[T ast.Node](all []T) (converted []ast.Node) {
	for _, node := range all {
		converted = append(converted, node)
	}
	return converted
}

func (x *finder) addEntries(f *file, entries []ast.Node) {
	var found []*part
	services, hasEntryPoint := map[*service]bool{}, map[*part]bool{}
	for _, entry := range entries {
		named, isByEntryPoint := x.servicesIn(f, entry)
		if member, isOptional := x.targetOf(entry); isOptional && len(named) == 1 {
			p := &part{file: f, node: entry, service: only(named), member: member}
			found, services[p.service], hasEntryPoint[p] = append(found, p), true, isByEntryPoint
		}
	}
	for _, p := range found {
		if x.isMany(len(services)) || hasEntryPoint[p] {
			x.parts, x.taken[p.node] = append(x.parts, p), true
			if pair, ok := p.node.(*ast.KeyValueExpr); ok && p.member == nil {
				if key := x.constantOf(f, pair.Key); key != "" && !x.mayBeAType(key) {
					x.lookups.byName.add(key, p.service)
				}
			}
		}
	}
}

// servicesIn returns the services whose packages a node refers to, and whether it does so by a name
// that most services have.
func (x *finder) servicesIn(f *file, node ast.Node) (services map[*service]bool, isByEntryPoint bool) {
	services = map[*service]bool{}
	ast.Inspect(node, func(node ast.Node) bool {
		if p := x.packageOf(f, node); p != nil && p.service != nil {
			services[p.service] = true
			if selector, ok := node.(*ast.SelectorExpr); ok {
				isByEntryPoint = isByEntryPoint || 2*len(x.entryPoints[selector.Sel.Name]) > max(x.total, 2)
			}
		}
		return true
	})
	return services, isByEntryPoint
}

func only(services map[*service]bool) *service {
	for s := range services {
		return s
	}
	return nil
}

// targetOf returns the field that an entry sets, if any, and whether the entry can be left out. One
// that declares or replaces a variable can't.
func (x *finder) targetOf(entry ast.Node) (field types.Object, isOptional bool) {
	switch it := entry.(type) {
	case *ast.KeyValueExpr:
		if key, ok := it.Key.(*ast.Ident); ok {
			_, isConstant := x.info.Uses[key].(*types.Const)
			field = x.fieldOf(key)
			return field, field != nil || isConstant
		}
		return nil, true
	case *ast.IfStmt:
		if it.Init == nil || it.Else != nil {
			return nil, false
		}
		if definition, ok := it.Init.(*ast.AssignStmt); ok && definition.Tok == token.DEFINE {
			return nil, len(definition.Lhs) == 1 && len(it.Body.List) == 1 && isReturn(it.Body.List[0])
		}
		return x.targetOf(it.Init)
	case *ast.AssignStmt:
		if call, ok := it.Rhs[0].(*ast.CallExpr); ok && it.Tok == token.ASSIGN && types.ExprString(call.Fun) == "append" {
			return nil, len(call.Args) > 0 && types.ExprString(call.Args[0]) == types.ExprString(it.Lhs[0])
		}
		if selector, ok := it.Lhs[0].(*ast.SelectorExpr); ok && it.Tok == token.ASSIGN {
			field = x.fieldOf(selector.Sel)
			return field, field != nil
		}
		_, isIndex := it.Lhs[0].(*ast.IndexExpr)
		return nil, isIndex && len(it.Lhs) == 1
	case *ast.ExprStmt, *ast.RangeStmt, *ast.ImportSpec, ast.Expr:
		return nil, true
	}
	return nil, false
}

func isReturn(statement ast.Stmt) bool {
	_, ok := statement.(*ast.ReturnStmt)
	return ok
}

func (x *finder) fieldOf(name *ast.Ident) types.Object {
	if field, ok := x.sharedObject(name).(*types.Var); ok && field.IsField() {
		return field
	}
	return nil
}
