package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layout is a provider with the services a, b, c and d, whose program prints what acme_a does.
type layout struct {
	// service is the source of each, in which NAME stands for its name and CALL for call in service a.
	service, call string
	shared        map[string]string
	kept          []string
	prints        string
}

const imports = `import ("acme/service/a"; "acme/service/b"; "acme/service/c"; "acme/service/d")` + "\n"

var layouts = map[string]layout{
	"a list, and accessors that look a service up by a constant": {
		service: `import "acme/hub"
			type Service struct{}
			func (Service) Key() string { return "key of NAME" }
			func (Service) Run(h *hub.Hub) (string, string) { return "acme_NAME", "NAME"CALL }`,
		call: ` + h.C().Key()`,
		shared: map[string]string{
			"hub/hub.go": `package hub
				type Service interface { Key() string; Run(*Hub) (string, string) }
				type Hub struct{ All map[string]Service }
				const keyB, keyC, keyD = "key of b", "key of c", "key of d"
				func (h *Hub) get(key string) Service { return h.All[key] }
				func (h *Hub) B() Service { return h.get(keyB) }
				func (h *Hub) C() Service { return h.get(keyC) }
				func (h *Hub) D() Service { return h.get(keyD) }`,
			"main.go": "package main\nimport \"acme/hub\"\n" + imports + `func main() {
				h := &hub.Hub{All: map[string]hub.Service{}}
				for _, s := range []hub.Service{a.Service{}, b.Service{}, c.Service{}, d.Service{}} { h.All[s.Key()] = s }
				_, result := a.Service{}.Run(h)
				print(result, len(h.All))
			}`,
		},
		kept: []string{"a", "c"}, prints: "akey of c2",
	},
	"an accessor that only an interface names": {
		service: `import "acme/hub"
			func Run(h any) (string, string) { _ = hub.Hub{}; return "acme_NAME", "NAME"CALL }`,
		call: ` + h.(interface{ D() *hub.Client }).D().Name`,
		shared: map[string]string{
			"hub/hub.go": `package hub
				type Client struct{ Name string }
				type Hub struct{ All map[string]func(any) (string, string) }
				func (h Hub) B() *Client { _, name := h.All["b"](h); return &Client{name} }
				func (h Hub) D() *Client { _, name := h.All["d"](h); return &Client{name} }`,
			"main.go": "package main\nimport \"acme/hub\"\n" + imports + `func main() {
				h := hub.Hub{All: map[string]func(any) (string, string){"a": a.Run, "b": b.Run, "c": c.Run, "d": d.Run}}
				_, result := a.Run(h)
				print(result, len(h.All))
			}`,
		},
		kept: []string{"a", "d"}, prints: "ad2",
	},
	"fields that statements set": {
		service: `import "acme/hub"
			func Run(h *hub.Hub) (string, string) { return "acme_NAME", h.UPPER.NameCALL }`,
		call: ` + h.B.Name`,
		shared: map[string]string{
			"service/a/client/c.go": client("a"), "service/b/client/c.go": client("b"),
			"service/c/client/c.go": client("c"), "service/d/client/c.go": client("d"),
			"hub/hub.go": `package hub
				import (a "acme/service/a/client"; b "acme/service/b/client"; c "acme/service/c/client")
				import d "acme/service/d/client"
				import "fmt"
				type Hub struct { A *a.Client; B *b.Client; C *c.Client; D *d.Client }
				func (h *Hub) Build() error {
					var err, onlyForC error
					if h.A, err = a.New(); err != nil { return err }
					if h.B, err = b.New(); err != nil { return err }
					if h.C, onlyForC = c.New(); onlyForC != nil { return fmt.Errorf("c: %w", onlyForC) }
					h.D, _ = d.New()
					return nil
				}`,
			"main.go": "package main\nimport \"acme/hub\"\n" + imports + `func main() {
				h := new(hub.Hub)
				h.Build()
				for _, run := range []func(*hub.Hub) (string, string){a.Run, b.Run, c.Run, d.Run} { print(run(h)) }
			}`,
		},
		kept: []string{"a"}, prints: "new a;new b;acme_aab",
	},
	"a map by type, and a service that imports another": {
		service: `func MakeUPPER() string { return "NAME"CALL }`,
		call:    ` + more()`,
		shared: map[string]string{
			"service/a/more.go": "package a\nimport \"acme/service/b\"\nfunc more() string { return b.MakeB() }",
			"main.go": "package main\n" + imports + `var all = map[string]string{
				"acme_a": a.MakeA(),
				"acme_b": b.MakeB(),
				"acme_c": c.MakeC(),
				"acme_d": d.MakeD(),
			}
			func main() { print(all["acme_a"], len(all)) }`,
		},
		kept: []string{"a", "b"}, prints: "ab2",
	},
	"blank imports, and names without the prefix": {
		service: `var request struct{ ProviderTypeName string }
			func init() { print(request.ProviderTypeName + "_NAME") }`,
		shared: map[string]string{
			"main.go": "package main\n" + strings.ReplaceAll(imports, `"acme`, `_ "acme`) + "func main() {}",
		},
		kept: []string{"a"}, prints: "_a",
	},
	"calls that register, and a list that only mentions a type": {
		service: `func Register() { print("acme_NAME") }`,
		shared: map[string]string{
			"service/b/sweep.go": "package b\nvar after = []string{\"acme_a\"}",
			"main.go":            "package main\n" + imports + "func main() { a.Register(); b.Register(); c.Register(); d.Register() }",
		},
		kept: []string{"a"}, prints: "acme_a",
	},
}

func client(name string) string {
	const text = "package client\ntype Client struct{ Name string }\nfunc New() (*Client, error) { print(\"new %s;\"); return &Client{%[1]q}, nil }"
	return fmt.Sprintf(text, name)
}

func (l layout) write(t *testing.T) request {
	files := maps.Clone(l.shared)
	files["go.mod"] = "module acme\ngo 1.24"
	for _, name := range []string{"a", "b", "c", "d"} {
		call := map[string]string{"a": l.call}[name]
		text := strings.NewReplacer("NAME", name, "UPPER", strings.ToUpper(name), "CALL", call).Replace(l.service)
		files["service/"+name+"/service.go"] = "package " + name + "\n" + text
	}
	root := t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(root, name), text)
	}
	return request{Root: root, Main: root, Module: "acme", Types: []string{"acme_a"}}
}

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func mustSlice(t *testing.T, asked request) result {
	made, err := slice(asked)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestASliceKeepsWhatItsTypesNeedAndStillRuns(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			asked := l.write(t)
			made := mustSlice(t, asked)
			if made.Services != 4 || !slices.Equal(made.Kept, l.kept) {
				t.Errorf("kept %v of %d", made.Kept, made.Services)
			}
			for path, text := range made.Files {
				if before, _ := os.ReadFile(path); strings.Count(string(before), "\n") != strings.Count(text, "\n") {
					t.Errorf("the lines of %s have moved", path)
				}
				write(t, path, text)
			}
			run := exec.Command("go", "run", ".")
			run.Dir = asked.Root
			if output, err := run.CombinedOutput(); err != nil || string(output) != l.prints {
				t.Errorf("it printed %q (%v), from %v", output, err, made.Files)
			}
		})
	}
}

func TestASmallProviderIsLeftWholeAndAnUnknownTypeIsNamed(t *testing.T) {
	asked := layouts["fields that statements set"].write(t)
	asked.Types = []string{"acme_a", "acme_z"}
	if made := mustSlice(t, asked); !slices.Equal(made.Unknown, []string{"acme_z"}) {
		t.Errorf("unknown: %v", made.Unknown)
	}
	asked.LeastBytes = 10_000
	if made := mustSlice(t, asked); made.Services != 0 || len(made.Files) != 0 {
		t.Errorf("it was cut: %v", made)
	}
}
