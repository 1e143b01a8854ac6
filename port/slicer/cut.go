package main

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
)

var separator = regexp.MustCompile(`^[ \t]*[,;]`)

// edit puts a text in a node's place.
type edit struct {
	node ast.Node
	put  string
}

// cutFiles returns the new text of each file that has a part or an import which nothing uses.
func (u *use) cutFiles() map[string]string {
	edits := map[*file][]edit{}
	for _, p := range u.parts {
		if _, isImport := p.node.(*ast.ImportSpec); !p.isUsed && !isImport {
			edits[p.file] = append(edits[p.file], edit{p.node, u.usesOfLocals(p.node)})
		}
	}
	texts := map[string]string{}
	for f := range u.sharedFiles() {
		for _, spec := range f.syntax.Imports {
			if !u.imports[spec] {
				// This also works where the declaration has no parentheses.
				edits[f] = append(edits[f], edit{spec, `_ "errors"`})
			}
		}
		if u.packages[f.pkg] && len(edits[f]) > 0 {
			texts[f.path] = u.apply(f, edits[f])
		}
	}
	return texts
}

// usesOfLocals returns statements that use the variables which a statement did, since Go refuses an
// unused one.
func (u *use) usesOfLocals(node ast.Node) (text string) {
	if _, isStatement := node.(ast.Stmt); !isStatement {
		return ""
	}
	ast.Inspect(node, func(inner ast.Node) bool {
		if name, ok := inner.(*ast.Ident); ok {
			local, ok := u.info.Uses[name].(*types.Var)
			if ok && !local.IsField() && local.Parent() != local.Pkg().Scope() && local.Pos() < node.Pos() {
				text += "_ = " + name.Name + "; "
			}
		}
		return true
	})
	return text
}

// apply keeps every line's number, so that an error or a stack trace still points into the source.
func (u *use) apply(f *file, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return int(a.node.Pos() - b.node.Pos()) })
	var text []byte
	done := 0
	for _, e := range edits {
		start, end := u.positions.Position(e.node.Pos()).Offset, u.positions.Position(e.node.End()).Offset
		if start < done {
			continue
		}
		if e.put == "" {
			end += len(separator.Find(f.text[end:]))
		}
		text = append(append(text, f.text[done:start]...), e.put...)
		for _, c := range f.text[start:end] {
			if c == '\n' {
				text = append(text, c)
			}
		}
		done = end
	}
	return string(append(text, f.text[done:]...))
}
