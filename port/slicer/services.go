package main

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
)

// service is a folder of resources, among others alike, with the packages under it.
type service struct {
	name   string
	root   *pkg
	isKept bool
}

// findServices finds the folder from which one file imports the most packages that define types.
// It assigns the packages under that folder to their services.
func findServices(m *module) map[string]*service {
	var home string
	var registry *file
	most, defining := 1, m.definingPackages()
	for f := range m.files() {
		counts := map[string]int{}
		for _, imported := range f.imports {
			if child := m.packages[imported]; defining[child] || child != nil && m.registersByName(f, child) {
				defining[child] = true
				counts[path.Dir(imported)]++
			}
		}
		for _, folder := range slices.Sorted(maps.Keys(counts)) {
			if counts[folder] > most {
				home, registry, most = folder, f, counts[folder]
			}
		}
	}
	services := map[string]*service{}
	if registry == nil {
		return services
	}
	for _, p := range m.ordered {
		inside, isInside := strings.CutPrefix(p.path, home+"/")
		name, _, _ := strings.Cut(inside, "/")
		root := m.packages[home+"/"+name]
		if !isInside || root == registry.pkg || !defining[root] && !slices.Contains(registry.imports, home+"/"+name) {
			continue
		}
		if services[name] == nil {
			services[name] = &service{name: name, root: root}
		}
		p.service = services[name]
	}
	dropShared(m, services)
	return services
}

// prefixes returns the starts of the literals that may be this provider's types, such as `"aws_`.
func (m *module) prefixes() [][]byte {
	_, name, _ := strings.Cut(m.Module, "terraform-provider-")
	found := map[string]bool{}
	for _, typeName := range append([]string{name}, m.Types...) {
		if end := strings.IndexAny(typeName+"_", "_/-"); end > 0 {
			found[`"`+typeName[:end]+"_"] = true
		}
	}
	var all [][]byte
	for prefix := range found {
		all = append(all, []byte(prefix))
	}
	return all
}

func (m *module) mayBeAType(name string) bool { return containsAny([]byte(`"`+name), m.prefixes()) }

func containsAny(text []byte, parts [][]byte) bool {
	return slices.ContainsFunc(parts, func(part []byte) bool { return bytes.Contains(text, part) })
}

func (m *module) definingPackages() map[*pkg]bool {
	signs, defining := append(m.prefixes(), []byte(".ProviderTypeName")), map[*pkg]bool{}
	for f := range m.files() {
		defining[f.pkg] = defining[f.pkg] || containsAny(f.text, signs)
	}
	return defining
}

// registersByName reports whether a file has a line such as `"aws_vpc": ec2.ResourceVPC(),`.
func (m *module) registersByName(f *file, child *pkg) bool {
	prefixes, use := m.prefixes(), []byte(" "+child.name+".")
	for line := range bytes.Lines(f.text) {
		if key, value, ok := bytes.Cut(line, []byte(`":`)); ok && bytes.Contains(value, use) && containsAny(key, prefixes) {
			return true
		}
	}
	return false
}

// dropShared takes out the folders that most services import. They hold what the services share,
// such as the type with all their clients.
func dropShared(m *module, services map[string]*service) {
	importers := sets[*service, *service]{}
	for f := range m.files() {
		for _, imported := range f.imports {
			if other := m.packages[imported]; other != nil && f.pkg.service != nil && other.service != f.pkg.service {
				importers.add(other.service, f.pkg.service)
			}
		}
	}
	total := len(services)
	for _, p := range m.ordered {
		if p.service != nil && 2*len(importers[p.service]) > total {
			delete(services, p.service.name)
			p.service = nil
		}
	}
}

type sets[K, V comparable] map[K]map[V]bool

func (s sets[K, V]) add(key K, value V) {
	if s[key] == nil {
		s[key] = map[V]bool{}
	}
	s[key][value] = true
}
