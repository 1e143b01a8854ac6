package plugin

import (
	"reflect"
	"strings"
)

// warmUp calls GetProviderSchema, since the host may never ask this instance for its schema. An
// engine makes that call first in every process, unless the provider has declared
// GetProviderSchemaOptional. The call is always safe, but it is slow for a large provider.
func (p *Provider) warmUp() {
	if !p.isSchemaOptional() {
		p.call("GetProviderSchema", nil)
	}
}

// isSchemaOptional reports whether the provider declares GetProviderSchemaOptional. It returns
// false if there is no safe way to ask.
//
// GetMetadata has the answer, but it must never be called on a mux, even through a provider's own
// wrapper. The mux would fill its routing table without marking discovery as done, and would later
// find every type twice.
func (p *Provider) isSchemaOptional() bool {
	// Each library added the capability and GetMetadata in the same release.
	if _, ok := p.handlers["GetMetadata"]; !ok {
		return false
	}
	switch library, _, _ := strings.Cut(packageBehind(wrap(p.service)), "/"); library {
	case "mux":
		return true
	case "sdk", "framework":
		return p.call("GetMetadata", nil).flag("ServerCapabilities", "GetProviderSchemaOptional")
	}
	return false
}

// packageBehind unwraps servers that only translate, and returns the package of the server behind
// them, such as "mux/tf6muxserver". It returns "" unless that package is in one of HashiCorp's
// plugin libraries.
func packageBehind(server message) string {
	if server.value.Kind() != reflect.Struct {
		return ""
	}
	name, isLibrary := strings.CutPrefix(server.value.Type().PkgPath(), "github.com/hashicorp/terraform-plugin-")
	if !isLibrary {
		return ""
	}
	if field, translates := translators[name]; translates {
		return packageBehind(server.get(field))
	}
	return name
}

// translators maps the package of each translating server to the field that holds the next server.
var translators = map[string]string{
	"go/tfprotov5/tf5server": "downstream",
	"go/tfprotov6/tf6server": "downstream",
	"mux/tf5to6server":       "v5Server",
	"mux/tf6to5server":       "v6Server",
}
