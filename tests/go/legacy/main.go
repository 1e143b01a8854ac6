// A provider on SDK v2 and protocol 5, in the old style: it never looks at a context.
package main

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

func main() {
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: provider, ProviderAddr: "example.com/acme/legacy"})
}

func provider() *schema.Provider {
	return &schema.Provider{
		Schema: map[string]*schema.Schema{
			"url":      {Type: schema.TypeString, Required: true, Description: "The server."},
			"pause":    {Type: schema.TypeString, Optional: true, Default: "10ms"},
			"timeout":  {Type: schema.TypeString, Optional: true, Default: "0"},
			"insecure": {Type: schema.TypeBool, Optional: true},
			"ca":       {Type: schema.TypeString, Optional: true},
			"server":   {Type: schema.TypeString, Optional: true},
			"login":    {Type: schema.TypeBool, Optional: true},
			"cert":     {Type: schema.TypeString, Optional: true},
			"key":      {Type: schema.TypeString, Optional: true, Sensitive: true},
			"proxy":    {Type: schema.TypeString, Optional: true},
			"socket":   {Type: schema.TypeString, Optional: true},
			"creates":  {Type: schema.TypeString, Optional: true, Default: "post"},
			"reads":    {Type: schema.TypeString, Optional: true, Default: "get"},

			"client_secret": {Type: schema.TypeString, Optional: true},
		},
		ResourcesMap: map[string]*schema.Resource{
			"legacy_thing": thing(),
			"legacy_trial": trialResource(),
		},
		DataSourcesMap: map[string]*schema.Resource{
			"legacy_thing": thingLookup(),
			"legacy_trial": trialLookup(),
		},
		ConfigureFunc: configure,
	}
}
