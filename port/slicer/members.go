package main

import (
	"go/ast"
	"go/types"
)

// addMembers adds the fields and accessors of each type that holds the clients of many services. Go's
// linker keeps all the methods of a type that such a member mentions, even if nothing uses the member.
func (x *finder) addMembers() {
	setBy := map[types.Object]*service{}
	for _, p := range x.parts {
		setBy[p.member] = p.service
	}
	var owners []string
	members, served := map[string][]*part{}, sets[string, *service]{}
	for f := range x.sharedFiles() {
		add := func(owner string, node ast.Node, name *ast.Ident, kind ast.Expr) {
			owner = f.pkg.path + "." + owner
			p := &part{file: f, node: node, member: x.info.Defs[name]}
			if p.member == nil || !isNamed(kind) {
				return
			}
			_, isPointer := kind.(*ast.StarExpr)
			client := x.typeName(f, kind)
			if p.service = setBy[p.member]; p.service != nil {
				// A field that a registry sets goes with its entry, whatever type it is in.
				x.parts = append(x.parts, p)
			} else if p.service = x.serviceOf(f, node); p.service != nil || isPointer && client != "" && !isOfTheSDK(client) {
				if members[owner] == nil {
					owners = append(owners, owner)
				}
				members[owner] = append(members[owner], p)
			}
			if p.service != nil {
				served.add(owner, p.service)
			}
		}
		ast.Inspect(f.syntax, func(node ast.Node) bool {
			switch it := node.(type) {
			case *ast.FuncDecl:
				if it.Type.Results.NumFields() > 0 {
					add(receiverOf(it), it, it.Name, it.Type.Results.List[0].Type)
				}
				return false
			case *ast.TypeSpec:
				if structure, ok := it.Type.(*ast.StructType); ok {
					for _, field := range structure.Fields.List {
						if len(field.Names) == 1 {
							add(it.Name.Name, field, field.Names[0], field.Type)
						}
					}
				}
			}
			return true
		})
	}
	for _, owner := range owners {
		if x.isMany(len(served[owner])) {
			x.parts = append(x.parts, members[owner]...)
		}
	}
}

// isNamed leaves out lists and functions, which are what the SDKs ask a provider's own methods for.
func isNamed(kind ast.Expr) bool {
	switch kind.(type) {
	case *ast.StarExpr, *ast.SelectorExpr, *ast.Ident:
		return true
	}
	return false
}

// serviceOf returns the one service that a member refers to or looks up, or nil.
func (x *finder) serviceOf(f *file, member ast.Node) *service {
	services, _ := x.servicesIn(f, member)
	ast.Inspect(member, func(node ast.Node) bool {
		for _, s := range x.lookups.of(f, node) {
			services[s] = true
		}
		return true
	})
	if len(services) != 1 {
		return nil
	}
	return only(services)
}

func receiverOf(function *ast.FuncDecl) string {
	if function.Recv.NumFields() == 0 {
		return ""
	}
	kind := function.Recv.List[0].Type
	if pointer, ok := kind.(*ast.StarExpr); ok {
		kind = pointer.X
	}
	return types.ExprString(kind)
}
