package plugin

import (
	"time"

	"tfbox/abi"
	"tfbox/contract"
)

func dynamic(value contract.Value) fields { return fields{"Msgpack": value} }

func optional(value *contract.Value) fields {
	if value == nil {
		return nil
	}
	return dynamic(*value)
}

func identity(value *contract.Value) fields {
	if value == nil {
		return nil
	}
	return fields{"IdentityData": dynamic(*value)}
}

func capabilities(features contract.EngineFeatures) fields {
	return fields{
		"DeferralAllowed":            features&contract.Deferral != 0,
		"WriteOnlyAttributesAllowed": features&contract.WriteOnlyAttributes != 0,
	}
}

func rawState(stored contract.StoredState) fields {
	if stored.Case == 0 {
		return fields{"Json": []byte(stored.JSON)}
	}
	flat := map[string]string{}
	for _, entry := range stored.Flatmap {
		flat[entry.Key] = entry.Value
	}
	return fields{"Flatmap": flat}
}

// dynamic reads a DynamicValue. The SDKs answer in MessagePack only.
func (m message) dynamic(path ...string) contract.Value {
	if encoded := m.get(path...).bytes("Msgpack"); len(encoded) > 0 {
		return encoded
	}
	return contract.Null
}

func (m message) object(state, private, identity string) contract.Object {
	object := contract.Object{State: m.dynamic(state), Private: m.bytes(private)}
	if found := m.bytes(identity, "IdentityData", "Msgpack"); len(found) > 0 {
		object.Identity = &found
	}
	return object
}

func (m message) deferred() contract.Deferred {
	if !m.get("Deferred").isSet() {
		return nil
	}
	const lastReason = 3
	reason := uint8(m.number("Deferred", "Reason"))
	if reason > lastReason {
		reason = 0
	}
	return &reason
}

func (m message) lease() contract.Lease {
	lease := contract.Lease{Private: m.bytes("Private")}
	if at := m.get("RenewAt"); at.isSet() {
		milliseconds := uint64(max(time.Unix(at.number("Seconds"), at.number("Nanos")).UnixMilli(), 0))
		lease.RenewAt = &milliseconds
	}
	return lease
}

func (m message) diagnostics() contract.Diagnostics {
	if m.get("Failure").isSet() {
		return contract.Diagnostics{{Summary: "The provider failed", Detail: m.text("Failure")}}
	}
	return list(m.get("Diagnostics"), func(m message) contract.Diagnostic {
		const warning = 2
		severity := contract.Error
		if m.number("Severity") == warning {
			severity = contract.Warning
		}
		return contract.Diagnostic{
			Severity: severity, Summary: m.text("Summary"), Detail: m.text("Detail"), Path: m.get("Attribute").path(),
		}
	})
}

func (m message) path() contract.Path {
	return list(m.get("Steps"), func(step message) contract.PathStep {
		switch step = step.get("Selector"); {
		case step.get("ElementKeyInt").isSet():
			return contract.PathStep{Variant: abi.Variant{Case: 2}, Index: step.number("ElementKeyInt")}
		case step.get("ElementKeyString").isSet():
			return contract.PathStep{Variant: abi.Variant{Case: 1}, Key: step.text("ElementKeyString")}
		}
		return contract.PathStep{Attribute: step.text("AttributeName")}
	})
}
