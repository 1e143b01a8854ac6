package main

import (
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// declarations builds a file that gives a package, on WebAssembly, the rest of its names on Linux.
type declarations struct {
	linux, wasm *types.Package
	// system is WebAssembly's syscall, whose numbers for errors and flags are not Linux's.
	system  *types.Package
	text    strings.Builder
	imports map[string]bool
	pending []string
	seen    map[string]bool
}

var identifier = regexp.MustCompile(`[.\w]+`)

func declare(linux, wasm, system *types.Package) string {
	d := &declarations{linux: linux, wasm: wasm, system: system, imports: map[string]bool{}, seen: map[string]bool{}}
	d.pending = slices.DeleteFunc(linux.Scope().Names(), func(name string) bool { return !linux.Scope().Lookup(name).Exported() })
	for ; len(d.pending) > 0; d.pending = d.pending[1:] {
		if name := d.pending[0]; !d.seen[name] && wasm.Scope().Lookup(name) == nil {
			d.seen[name] = true
			d.add(linux.Scope().Lookup(name))
		}
	}
	header := "package " + linux.Name() + "\n"
	for _, path := range slices.Sorted(maps.Keys(d.imports)) {
		header += fmt.Sprintf("import %q\n", path)
	}
	return header + d.text.String()
}

func (d *declarations) add(object types.Object) {
	name, counterpart := object.Name(), d.system.Scope().Lookup(object.Name())
	switch object := object.(type) {
	case *types.Const:
		if _, isConstant := counterpart.(*types.Const); isConstant {
			d.printf("const %s = %s", name, d.inSystem(name))
		} else {
			d.addConstant(object)
		}
	case *types.Var:
		if counterpart != nil {
			d.printf("var %s = %s", name, d.inSystem(name))
		} else {
			d.printf("var %s %s", name, d.show(object.Type()))
		}
	case *types.TypeName:
		d.addType(object)
	case *types.Func:
		if counterpart != nil && types.Identical(counterpart.Type(), object.Type()) {
			d.printf("var %s = %s", name, d.inSystem(name))
		} else {
			d.addFunction("", object)
		}
	}
}

func (d *declarations) addConstant(object *types.Const) {
	value := object.Val()
	if strings.HasPrefix(object.Name(), "O_") && object.Name() != "O_ACCMODE" {
		// WASI lacks this flag, and has another meaning for its bit.
		value = constant.MakeInt64(0)
	}
	if basic, ok := object.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
		d.printf("const %s = %s", object.Name(), value.ExactString())
		return
	}
	// These are moved past WASI's own numbers, so that no error or signal is mistaken for another.
	if offset, ok := map[string]int64{"syscall.Errno": 1000, "syscall.Signal": 100}[object.Type().String()]; ok {
		if synonym := d.synonym(object); synonym != "" {
			d.printf("const %s = %s", object.Name(), d.inSystem(synonym))
			return
		}
		number, _ := constant.Int64Val(value)
		value = constant.MakeInt64(number + offset)
	}
	d.printf("const %s %s = %s", object.Name(), d.show(object.Type()), value.ExactString())
}

// synonym returns a name in WASI for the same error or signal, as EAGAIN is for EWOULDBLOCK.
func (d *declarations) synonym(object *types.Const) string {
	for _, name := range d.linux.Scope().Names() {
		other, ok := d.linux.Scope().Lookup(name).(*types.Const)
		if ok && other.Type() == object.Type() && other.Val() == object.Val() && d.system.Scope().Lookup(name) != nil {
			return name
		}
	}
	return ""
}

func (d *declarations) addType(object *types.TypeName) {
	named, isNamed := object.Type().(*types.Named)
	if !isNamed || object.IsAlias() {
		d.printf("type %s = %s", object.Name(), d.show(types.Unalias(object.Type())))
		return
	}
	d.printf("type %s %s", object.Name(), d.show(named.Underlying()))
	for method := range named.Methods() {
		d.addFunction("(_ "+d.show(method.Signature().Recv().Type())+") ", method)
	}
}

// addFunction adds one that fails. Without an error to return it panics, since zero would be a lie.
func (d *declarations) addFunction(receiver string, function *types.Func) {
	signature := function.Signature()
	if signature.TypeParams().Len() > 0 {
		return
	}
	var parameters, results []string
	for parameter := range signature.Params().Variables() {
		parameters = append(parameters, "_ "+d.show(parameter.Type()))
	}
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = strings.Replace(parameters[last], "[]", "...", 1)
	}
	body := fmt.Sprintf("panic(%q)", "the sandbox has no "+d.linux.Name()+"."+function.Name())
	for i := range signature.Results().Len() {
		result := signature.Results().At(i).Type()
		results = append(results, fmt.Sprintf("r%d %s", i, d.show(result)))
		if kind := types.Unalias(result).String(); kind == "error" || kind == "syscall.Errno" {
			body = fmt.Sprintf("r%d = %s; return", i, d.inSystem("ENOSYS"))
		}
	}
	d.printf("func %s%s(%s) (%s) { %s }", receiver, function.Name(), strings.Join(parameters, ", "), strings.Join(results, ", "), body)
}

// show prints a type, and queues the package's own types that it names.
func (d *declarations) show(t types.Type) string {
	text := types.TypeString(t, func(other *types.Package) string {
		if other == d.linux {
			return ""
		}
		d.imports[other.Path()] = true
		return other.Name()
	})
	for _, name := range identifier.FindAllString(text, -1) {
		if _, isType := d.linux.Scope().Lookup(name).(*types.TypeName); isType {
			d.pending = append(d.pending, name)
		}
	}
	return text
}

func (d *declarations) inSystem(name string) string {
	if d.wasm == d.system {
		return name
	}
	d.imports["syscall"] = true
	return "syscall." + name
}

func (d *declarations) printf(format string, arguments ...any) {
	fmt.Fprintf(&d.text, format+"\n", arguments...)
}
