package adapter

import "tfbox/plugin"

// These functions are the contract's exports. Each takes its request's fields flattened, as the
// canonical ABI passes them, or their address if there are more than sixteen.

type w = uint64

//go:wasmexport tfbox:provider/provider@1.0.0#manifest
func exportManifest() uint32 {
	return serve(manifest)
}

//go:wasmexport tfbox:provider/provider@1.0.0#schema
func exportSchema() uint32 {
	return serve((*plugin.Provider).Schema)
}

//go:wasmexport tfbox:provider/provider@1.0.0#validate
func exportValidate(a, b, c, d, e, f uint32) uint32 {
	return serve((*plugin.Provider).Validate, w(a), w(b), w(c), w(d), w(e), w(f))
}

//go:wasmexport tfbox:provider/provider@1.0.0#configure
func exportConfigure(a, b, c, d, e uint32) uint32 {
	return serve((*plugin.Provider).Configure, w(a), w(b), w(c), w(d), w(e))
}

//go:wasmexport tfbox:provider/provider@1.0.0#upgrade-state
func exportUpgradeState(a, b uint32, c uint64, d, e, f uint32) uint32 {
	return serve((*plugin.Provider).UpgradeState, w(a), w(b), c, w(d), w(e), w(f))
}

//go:wasmexport tfbox:provider/provider@1.0.0#read
func exportRead(a, b, c, d, e, f, g, h, i, j, k, l, m uint32) uint32 {
	return serve((*plugin.Provider).Read, w(a), w(b), w(c), w(d), w(e), w(f), w(g), w(h), w(i), w(j), w(k), w(l), w(m))
}

//go:wasmexport tfbox:provider/provider@1.0.0#plan
func exportPlan(a uint32) uint32 {
	return serve((*plugin.Provider).Plan, w(a))
}

//go:wasmexport tfbox:provider/provider@1.0.0#apply
func exportApply(a uint32) uint32 {
	return serve((*plugin.Provider).Apply, w(a))
}

//go:wasmexport tfbox:provider/provider@1.0.0#import-state
func exportImport(a, b, c, d, e, f, g, h uint32) uint32 {
	return serve((*plugin.Provider).Import, w(a), w(b), w(c), w(d), w(e), w(f), w(g), w(h))
}

//go:wasmexport tfbox:provider/provider@1.0.0#read-data
func exportReadData(a, b, c, d, e, f, g, h uint32) uint32 {
	return serve((*plugin.Provider).ReadData, w(a), w(b), w(c), w(d), w(e), w(f), w(g), w(h))
}

//go:wasmexport tfbox:provider/functions@1.0.0#call
func exportCall(a, b, c, d uint32) uint32 {
	return serve((*plugin.Provider).CallFunction, w(a), w(b), w(c), w(d))
}

//go:wasmexport tfbox:provider/ephemeral@1.0.0#open
func exportOpen(a, b, c, d, e uint32) uint32 {
	return serve((*plugin.Provider).Open, w(a), w(b), w(c), w(d), w(e))
}

//go:wasmexport tfbox:provider/ephemeral@1.0.0#renew
func exportRenew(a, b, c, d uint32) uint32 {
	return serve((*plugin.Provider).Renew, w(a), w(b), w(c), w(d))
}

//go:wasmexport tfbox:provider/ephemeral@1.0.0#close
func exportClose(a, b, c, d uint32) uint32 {
	return serve((*plugin.Provider).Close, w(a), w(b), w(c), w(d))
}

//go:wasmexport tfbox:provider/moves@1.0.0#move-state
func exportMove(a, b, c, d uint32, e uint64, f, g, h, i, j, k, l, m uint32, n uint64, o, p uint32) uint32 {
	return serve((*plugin.Provider).Move, w(a), w(b), w(c), w(d), e, w(f), w(g), w(h), w(i), w(j), w(k), w(l), w(m), n, w(o), w(p))
}

//go:wasmexport tfbox:provider/identities@1.0.0#upgrade-identity
func exportUpgradeIdentity(a, b uint32, c uint64, d, e, f uint32) uint32 {
	return serve((*plugin.Provider).UpgradeIdentity, w(a), w(b), c, w(d), w(e), w(f))
}
