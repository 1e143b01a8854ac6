package plugin

import (
	"encoding/json"
	"slices"

	"tfbox/abi"
	"tfbox/contract"
)

type object = map[string]any

// These tables are indexed by the protocol's enum values.
var (
	nestings = []string{1: "single", 2: "list", 3: "set", 4: "map", 5: "group"}
	markups  = []string{"plain", "markdown"}
)

// Schema returns all of the provider's schemas in the contract's JSON format.
func (p *Provider) Schema() abi.Result[string, contract.Diagnostics] {
	m := p.call("GetProviderSchema", nil)
	diagnostics := m.diagnostics()
	identities := p.call("GetResourceIdentitySchemas", nil)
	if !identities.get("Failure").isSet() {
		diagnostics = append(diagnostics, identities.diagnostics()...)
	}
	if slices.ContainsFunc(diagnostics, func(d contract.Diagnostic) bool { return d.Severity == contract.Error }) {
		return abi.Err[string](diagnostics)
	}

	all := object{
		"provider":                   schema(m.get("Provider")),
		"resource_schemas":           byKey(m.get("ResourceSchemas"), schema),
		"data_source_schemas":        byKey(m.get("DataSourceSchemas"), schema),
		"ephemeral_resource_schemas": byKey(m.get("EphemeralResourceSchemas"), schema),
		"resource_identity_schemas":  byKey(identities.get("IdentitySchemas"), identitySchema),
		"functions":                  byKey(m.get("Functions"), function),
		"capabilities": object{
			"plan_destroy": m.flag("ServerCapabilities", "PlanDestroy"),
			"wind_down":    true,
		},
	}
	if m.get("ProviderMeta", "Block").isSet() {
		all["provider_meta"] = schema(m.get("ProviderMeta"))
	}
	text, err := json.Marshal(all)
	if err != nil {
		return abi.Err[string](contract.Diagnostics{{Summary: "The schema is not valid", Detail: err.Error()}})
	}
	return abi.Ok[string, contract.Diagnostics](string(text))
}

// byName converts a list to an object, keyed by each element's nameField.
func byName(m message, nameField string, convert func(message) object) object {
	all := object{}
	for _, element := range list(m, func(m message) message { return m }) {
		all[element.text(nameField)] = convert(element)
	}
	return all
}

// withFlags adds only the flags that are true, since most are false and a large schema has very
// many. names holds pairs of a JSON key and a message field.
func withFlags(into object, m message, names ...string) object {
	for pair := range slices.Chunk(names, 2) {
		if m.flag(pair[1]) {
			into[pair[0]] = true
		}
	}
	return into
}

func described(m message) object {
	return withFlags(object{
		"description":         m.text("Description"),
		"description_kind":    markups[m.number("DescriptionKind")],
		"deprecation_message": m.text("DeprecationMessage"),
	}, m, "deprecated", "Deprecated")
}

func typeOf(m message) json.RawMessage { return m.bytes("Type") }

func schema(m message) object {
	return object{"version": m.number("Version"), "block": block(m.get("Block"))}
}

func block(m message) object {
	block := described(m)
	block["attributes"] = byName(m.get("Attributes"), "Name", attribute)
	block["block_types"] = byName(m.get("BlockTypes"), "TypeName", nestedBlock)
	return block
}

func nestedBlock(m message) object {
	return object{
		"nesting_mode": nestings[m.number("Nesting")],
		"block":        block(m.get("Block")),
		"min_items":    m.number("MinItems"),
		"max_items":    m.number("MaxItems"),
	}
}

func attribute(m message) object {
	result := withFlags(described(m), m, "required", "Required", "optional", "Optional",
		"computed", "Computed", "sensitive", "Sensitive", "write_only", "WriteOnly")
	if nested := m.get("NestedType"); nested.isSet() {
		result["nested_type"] = object{
			"nesting_mode": nestings[nested.number("Nesting")],
			"attributes":   byName(nested.get("Attributes"), "Name", attribute),
		}
	} else {
		result["type"] = typeOf(m)
	}
	return result
}

func identitySchema(m message) object {
	part := func(m message) object {
		return withFlags(object{"type": typeOf(m), "description": m.text("Description")}, m,
			"required_for_import", "RequiredForImport", "optional_for_import", "OptionalForImport")
	}
	return object{"version": m.number("Version"), "attributes": byName(m.get("IdentityAttributes"), "Name", part)}
}

func function(m message) object {
	result := object{
		"summary":             m.text("Summary"),
		"description":         m.text("Description"),
		"deprecation_message": m.text("DeprecationMessage"),
		"return_type":         typeOf(m.get("Return")),
		"parameters":          append([]object{}, list(m.get("Parameters"), parameter)...),
	}
	if variadic := m.get("VariadicParameter"); variadic.isSet() {
		result["variadic_parameter"] = parameter(variadic)
	}
	return result
}

func parameter(m message) object {
	return withFlags(object{"name": m.text("Name"), "description": m.text("Description"), "type": typeOf(m)}, m,
		"is_nullable", "AllowNullValue", "allow_unknown", "AllowUnknownValues")
}
