package plugin

import (
	"tfbox/abi"
	"tfbox/contract"
)

func (p *Provider) Validate(r contract.ValidateRequest) contract.Diagnostics {
	subject := []struct{ method, typeName string }{
		{"ValidateProviderConfig", ""},
		{"ValidateResourceConfig", r.Subject.Managed},
		{"ValidateDataResourceConfig", r.Subject.Data},
		{"ValidateEphemeralResourceConfig", r.Subject.Ephemeral},
	}[r.Subject.Case]
	return p.call(subject.method, fields{
		"TypeName":           subject.typeName,
		"Config":             dynamic(r.Config),
		"ClientCapabilities": capabilities(r.Features),
	}).diagnostics()
}

func (p *Provider) Configure(r contract.ConfigureRequest) contract.Diagnostics {
	return p.call("ConfigureProvider", fields{
		"TerraformVersion":   r.EngineVersion,
		"Config":             dynamic(r.Config),
		"ClientCapabilities": capabilities(r.Features),
	}).diagnostics()
}

func (p *Provider) UpgradeState(r contract.UpgradeRequest) contract.UpgradeResponse {
	m := p.call("UpgradeResourceState", fields{
		"TypeName": r.TypeName, "Version": r.Version, "RawState": rawState(r.Stored),
	})
	return contract.UpgradeResponse{Upgraded: m.dynamic("UpgradedState"), Diagnostics: m.diagnostics()}
}

func (p *Provider) UpgradeIdentity(r contract.UpgradeRequest) contract.UpgradeResponse {
	m := p.call("UpgradeResourceIdentity", fields{
		"TypeName": r.TypeName, "Version": r.Version, "RawIdentity": rawState(r.Stored),
	})
	return contract.UpgradeResponse{
		Upgraded: m.dynamic("UpgradedIdentity", "IdentityData"), Diagnostics: m.diagnostics(),
	}
}

func (p *Provider) Read(r contract.ReadRequest) contract.ReadResponse {
	m := p.call("ReadResource", fields{
		"TypeName":           r.TypeName,
		"CurrentState":       dynamic(r.Current.State),
		"Private":            r.Current.Private,
		"CurrentIdentity":    identity(r.Current.Identity),
		"ProviderMeta":       optional(r.ProviderMeta),
		"ClientCapabilities": capabilities(r.Features),
	})
	return contract.ReadResponse{
		New: m.object("NewState", "Private", "NewIdentity"), Deferred: m.deferred(), Diagnostics: m.diagnostics(),
	}
}

func (p *Provider) Plan(r contract.PlanRequest) contract.PlanResponse {
	m := p.call("PlanResourceChange", fields{
		"TypeName":           r.TypeName,
		"PriorState":         dynamic(r.Prior.State),
		"PriorPrivate":       r.Prior.Private,
		"PriorIdentity":      identity(r.Prior.Identity),
		"ProposedNewState":   dynamic(r.Proposed),
		"Config":             dynamic(r.Config),
		"ProviderMeta":       optional(r.ProviderMeta),
		"ClientCapabilities": capabilities(r.Features),
	})
	return contract.PlanResponse{
		Planned:          m.object("PlannedState", "PlannedPrivate", "PlannedIdentity"),
		RequiresReplace:  list(m.get("RequiresReplace"), message.path),
		LegacyTypeSystem: m.flag("LegacyTypeSystem"),
		Deferred:         m.deferred(),
		Diagnostics:      m.diagnostics(),
	}
}

func (p *Provider) Apply(r contract.ApplyRequest) contract.ApplyResponse {
	m := p.call("ApplyResourceChange", fields{
		"TypeName":        r.TypeName,
		"PriorState":      dynamic(r.Prior),
		"PlannedState":    dynamic(r.Planned.State),
		"PlannedPrivate":  r.Planned.Private,
		"PlannedIdentity": identity(r.Planned.Identity),
		"Config":          dynamic(r.Config),
		"ProviderMeta":    optional(r.ProviderMeta),
	})
	return contract.ApplyResponse{
		New:              m.object("NewState", "Private", "NewIdentity"),
		LegacyTypeSystem: m.flag("LegacyTypeSystem"),
		Diagnostics:      m.diagnostics(),
	}
}

func (p *Provider) Import(r contract.ImportRequest) contract.ImportResponse {
	m := p.call("ImportResourceState", fields{
		"TypeName":           r.TypeName,
		"Id":                 r.ID,
		"Identity":           identity(r.Identity),
		"ClientCapabilities": capabilities(r.Features),
	})
	imported := list(m.get("ImportedResources"), func(m message) contract.ImportedObject {
		return contract.ImportedObject{TypeName: m.text("TypeName"), Object: m.object("State", "Private", "Identity")}
	})
	return contract.ImportResponse{Imported: imported, Deferred: m.deferred(), Diagnostics: m.diagnostics()}
}

func (p *Provider) ReadData(r contract.ReadDataRequest) contract.ReadDataResponse {
	m := p.call("ReadDataSource", fields{
		"TypeName":           r.TypeName,
		"Config":             dynamic(r.Config),
		"ProviderMeta":       optional(r.ProviderMeta),
		"ClientCapabilities": capabilities(r.Features),
	})
	return contract.ReadDataResponse{State: m.dynamic("State"), Deferred: m.deferred(), Diagnostics: m.diagnostics()}
}

func (p *Provider) Move(r contract.MoveRequest) contract.MoveResponse {
	request := fields{
		"SourceProviderAddress":       r.SourceProvider,
		"SourceTypeName":              r.SourceTypeName,
		"SourceSchemaVersion":         r.SourceVersion,
		"SourceState":                 rawState(r.Stored),
		"SourcePrivate":               r.Private,
		"SourceIdentitySchemaVersion": r.SourceIdentityVersion,
		"TargetTypeName":              r.TypeName,
	}
	if r.SourceIdentity != nil {
		request["SourceIdentity"] = rawState(contract.StoredState{JSON: *r.SourceIdentity})
	}
	m := p.call("MoveResourceState", request)
	return contract.MoveResponse{
		Moved: m.object("TargetState", "TargetPrivate", "TargetIdentity"), Diagnostics: m.diagnostics(),
	}
}

func (p *Provider) CallFunction(r contract.CallRequest) abi.Result[contract.Value, contract.FunctionError] {
	var arguments []fields
	for _, argument := range r.Arguments {
		arguments = append(arguments, dynamic(argument))
	}
	m := p.call("CallFunction", fields{"Name": r.Name, "Arguments": arguments})
	if !m.get("Error").isSet() && !m.get("Failure").isSet() {
		return abi.Ok[contract.Value, contract.FunctionError](m.dynamic("Result"))
	}
	cause := contract.FunctionError{Text: m.text("Error", "Text") + m.text("Failure")}
	if m.get("Error", "FunctionArgument").isSet() {
		position := uint32(m.number("Error", "FunctionArgument"))
		cause.Argument = &position
	}
	return abi.Err[contract.Value](cause)
}

func (p *Provider) Open(r contract.OpenRequest) contract.OpenResponse {
	m := p.call("OpenEphemeralResource", fields{
		"TypeName": r.TypeName, "Config": dynamic(r.Config), "ClientCapabilities": capabilities(r.Features),
	})
	return contract.OpenResponse{
		Opened: m.dynamic("Result"), Lease: m.lease(), Deferred: m.deferred(), Diagnostics: m.diagnostics(),
	}
}

func (p *Provider) Renew(r contract.LeaseRequest) contract.RenewResponse {
	m := p.call("RenewEphemeralResource", fields{"TypeName": r.TypeName, "Private": r.Private})
	return contract.RenewResponse{Lease: m.lease(), Diagnostics: m.diagnostics()}
}

func (p *Provider) Close(r contract.LeaseRequest) contract.Diagnostics {
	return p.call("CloseEphemeralResource", fields{"TypeName": r.TypeName, "Private": r.Private}).diagnostics()
}
