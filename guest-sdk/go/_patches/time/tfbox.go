package time

import "tfbox/hook"

//go:wasmimport tfbox:process/calls@1.0.0 own-timeout
func tfboxOwnTimeout(nanoseconds uint64)

// tfboxReportTimeout sees every timer but Sleep's, a context's deadline included. That is where a
// provider's own time-outs show, whichever library it has them from.
func tfboxReportTimeout(length Duration) {
	if length > Minute {
		tfboxOwnTimeout(uint64(length))
	}
}

func tfboxInherit(f func()) func() {
	if hook.Inherit == nil {
		return f
	}
	return hook.Inherit(f)
}
