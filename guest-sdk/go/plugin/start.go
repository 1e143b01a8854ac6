package plugin

import (
	"reflect"
	"strings"
)

// warmUp readies an instance that the host may never ask for its schema. An engine makes that call
// first in every process, unless the provider has declared GetProviderSchemaOptional. The call is
// always safe, but it is slow for a large provider.
func (p *Provider) warmUp() {
	if !p.isSchemaOptional() {
		p.call("GetProviderSchema", nil)
	}
}

// isSchemaOptional is false wherever there is no safe way to ask.
//
// GetMetadata has the answer, but it must never reach a mux, even through a provider's own wrapper.
// The mux would fill its routing table without marking its discovery as done, and then find every
// type twice.
func (p *Provider) isSchemaOptional() bool {
	// The capability and this call came in the same release of each library.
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

// packageBehind names the package whose server answers for one that only translates, such as
// "mux/tf6muxserver". It is empty unless that is one of HashiCorp's plugin libraries.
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

// The field in which each holds the next server.
var translators = map[string]string{
	"go/tfprotov5/tf5server": "downstream",
	"go/tfprotov6/tf6server": "downstream",
	"mux/tf5to6server":       "v5Server",
	"mux/tf6to5server":       "v6Server",
}
