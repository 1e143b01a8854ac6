// A provider with several services, laid out as the largest providers are. The queue service uses
// the client of the keys service, which it looks up by name while it runs.
package main

import (
	"example.com/providers/sliced/internal/provider"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

func main() {
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: provider.New})
}
