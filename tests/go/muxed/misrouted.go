//go:build misrouted

package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// After GetMetadata, a mux finds every type twice, unless it is asked for its schema first.
func init() {
	beforeServing = func(mux tfprotov6.ProviderServer) {
		must(mux.GetMetadata(context.Background(), &tfprotov6.GetMetadataRequest{}))
	}
}
