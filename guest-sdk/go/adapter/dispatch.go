package adapter

import (
	"encoding/json"

	"tfbox/abi"
	"tfbox/contract"
	"tfbox/plugin"
)

// dispatch returns the name of the response's case, and its payload.
func dispatch(p *plugin.Provider, r *contract.Request) (string, any) {
	switch kind := abi.Active(r); kind {
	case "Manifest":
		text, _ := json.Marshal(map[string]string{"name": name, "version": version})
		return kind, string(text)
	case "Schema":
		return kind, p.Schema()
	case "Validate":
		return "Diagnostics", p.Validate(r.Validate)
	case "Configure":
		return "Diagnostics", p.Configure(r.Configure)
	case "UpgradeState":
		return "Upgrade", p.UpgradeState(r.UpgradeState)
	case "UpgradeIdentity":
		return "Upgrade", p.UpgradeIdentity(r.UpgradeIdentity)
	case "Read":
		return kind, p.Read(r.Read)
	case "Plan":
		return kind, p.Plan(r.Plan)
	case "Apply":
		return kind, p.Apply(r.Apply)
	case "Import":
		return kind, p.Import(r.Import)
	case "ReadData":
		return kind, p.ReadData(r.ReadData)
	case "Move":
		return kind, p.Move(r.Move)
	case "Call":
		return kind, p.CallFunction(r.Call)
	case "Open":
		return kind, p.Open(r.Open)
	case "Renew":
		return kind, p.Renew(r.Renew)
	default:
		return "Diagnostics", p.Close(r.Close)
	}
}
