package main

import (
	"bytes"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// filesNaming returns the files that may define each type, since they have its name as a literal.
// Where no service has the whole name, the name without the provider's prefix counts too, which is
// how the framework's resources have it.
func (m *module) filesNaming(wanted []string) map[string][]*file {
	byLiteral := map[string][]*file{}
	for _, name := range wanted {
		byLiteral[name], byLiteral[withoutPrefix(name)] = nil, nil
	}
	for f := range m.files() {
		for piece := range bytes.FieldsFuncSeq(f.text, func(c rune) bool { return c == '"' || c == '`' }) {
			piece = bytes.TrimPrefix(bytes.TrimPrefix(piece, []byte("%s")), []byte("%v"))
			if files, isWanted := byLiteral[string(piece)]; isWanted && !slices.Contains(files, f) {
				byLiteral[string(piece)] = append(files, f)
			}
		}
	}
	found := map[string][]*file{}
	for _, name := range wanted {
		mentions := byLiteral[name]
		found[name] = slices.DeleteFunc(slices.Clone(mentions), func(f *file) bool { return !m.mayDefine(f, name) })
		if !slices.ContainsFunc(found[name], func(f *file) bool { return f.pkg.service != nil }) {
			found[name] = slices.Concat(mentions, byLiteral[withoutPrefix(name)])
		}
	}
	return found
}

func withoutPrefix(name string) string { return name[max(strings.Index(name, "_"), 0):] }

// mayDefine reports whether a file has a name outside its comments and its lists of strings.
func (m *module) mayDefine(f *file, name string) (isFound bool) {
	ast.Inspect(m.parse(f), func(node ast.Node) bool {
		switch it := node.(type) {
		case *ast.CompositeLit:
			return it.Type == nil || types.ExprString(it.Type) != "[]string"
		case *ast.BasicLit:
			isFound = isFound || unquote(it) == name
		}
		return !isFound
	})
	return isFound
}
