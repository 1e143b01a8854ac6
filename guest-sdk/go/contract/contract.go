// Package contract mirrors the types of the contracts in wit, field for field.
package contract

import "tfbox/abi"

// Value is a value in cty's MessagePack encoding.
type Value = []byte

var Null = Value{0xc0}

type PathStep struct {
	abi.Variant
	Attribute string
	Key       string
	Index     int64
}

type Path = []PathStep

type Severity uint8

const (
	Error Severity = iota
	Warning
)

type Diagnostic struct {
	Severity        Severity
	Summary, Detail string
	Path            Path
}

type Diagnostics = []Diagnostic

type EngineFeatures uint8

const (
	Deferral EngineFeatures = 1 << iota
	WriteOnlyAttributes
)

// Deferred is an optional deferral reason, numbered as in the plugin protocol.
type Deferred = *uint8

type Object struct {
	State    Value
	Private  []byte
	Identity *Value
}

type StoredState struct {
	abi.Variant
	JSON    string
	Flatmap []struct{ Key, Value string }
}

type Subject struct {
	abi.Variant
	Provider                 abi.Unit
	Managed, Data, Ephemeral string
}

type ValidateRequest struct {
	Subject  Subject
	Config   Value
	Features EngineFeatures
}

type ConfigureRequest struct {
	EngineVersion string
	Config        Value
	Features      EngineFeatures
}

type UpgradeRequest struct {
	TypeName string
	Version  int64
	Stored   StoredState
}

type UpgradeResponse struct {
	Upgraded    Value
	Diagnostics Diagnostics
}

type ReadRequest struct {
	TypeName     string
	Current      Object
	ProviderMeta *Value
	Features     EngineFeatures
}

type ReadResponse struct {
	New         Object
	Deferred    Deferred
	Diagnostics Diagnostics
}

type PlanRequest struct {
	TypeName         string
	Prior            Object
	Proposed, Config Value
	ProviderMeta     *Value
	Features         EngineFeatures
}

type PlanResponse struct {
	Planned          Object
	RequiresReplace  []Path
	LegacyTypeSystem bool
	Deferred         Deferred
	Diagnostics      Diagnostics
}

type ApplyRequest struct {
	TypeName     string
	Prior        Value
	Planned      Object
	Config       Value
	ProviderMeta *Value
	Resume       *Object
}

type ApplyResponse struct {
	New              Object
	LegacyTypeSystem bool
	Diagnostics      Diagnostics
}

type ImportRequest struct {
	TypeName, ID string
	Identity     *Value
	Features     EngineFeatures
}

type ImportedObject struct {
	TypeName string
	Object   Object
}

type ImportResponse struct {
	Imported    []ImportedObject
	Deferred    Deferred
	Diagnostics Diagnostics
}

type ReadDataRequest struct {
	TypeName     string
	Config       Value
	ProviderMeta *Value
	Features     EngineFeatures
}

type ReadDataResponse struct {
	State       Value
	Deferred    Deferred
	Diagnostics Diagnostics
}

type MoveRequest struct {
	SourceProvider, SourceTypeName string
	SourceVersion                  int64
	Stored                         StoredState
	Private                        []byte
	SourceIdentity                 *string
	SourceIdentityVersion          int64
	TypeName                       string
}

type MoveResponse struct {
	Moved       Object
	Diagnostics Diagnostics
}

type CallRequest struct {
	Name      string
	Arguments []Value
}

type FunctionError struct {
	Text     string
	Argument *uint32
}

type OpenRequest struct {
	TypeName string
	Config   Value
	Features EngineFeatures
}

type Lease struct {
	Private []byte
	RenewAt *uint64
}

type OpenResponse struct {
	Opened      Value
	Lease       Lease
	Deferred    Deferred
	Diagnostics Diagnostics
}

type LeaseRequest struct {
	TypeName string
	Private  []byte
}

type RenewResponse struct {
	Lease       Lease
	Diagnostics Diagnostics
}
