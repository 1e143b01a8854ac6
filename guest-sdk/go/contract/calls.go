package contract

import "tfbox/abi"

type Request struct {
	abi.Variant
	Manifest, Schema              abi.Unit
	Validate                      ValidateRequest
	Configure                     ConfigureRequest
	UpgradeState, UpgradeIdentity UpgradeRequest
	Read                          ReadRequest
	Plan                          PlanRequest
	Apply                         ApplyRequest
	Import                        ImportRequest
	ReadData                      ReadDataRequest
	Move                          MoveRequest
	Call                          CallRequest
	Open                          OpenRequest
	Renew, Close                  LeaseRequest
}

type Response struct {
	abi.Variant
	Manifest    string
	Schema      abi.Result[string, Diagnostics]
	Diagnostics Diagnostics
	Upgrade     UpgradeResponse
	Read        ReadResponse
	Plan        PlanResponse
	Apply       ApplyResponse
	Import      ImportResponse
	ReadData    ReadDataResponse
	Move        MoveResponse
	Call        abi.Result[Value, FunctionError]
	Open        OpenResponse
	Renew       RenewResponse
	Crashed     string
}

type Event struct {
	abi.Variant
	Begin struct {
		Call    uint64
		Request Request
	}
	Stop   uint64
	Retire abi.Unit
}
