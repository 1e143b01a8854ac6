// Package provider registers the services.
package provider

import (
	"context"
	"maps"

	"example.com/providers/sliced/internal/clients"
	"example.com/providers/sliced/internal/service/bucket"
	"example.com/providers/sliced/internal/service/keys"
	"example.com/providers/sliced/internal/service/mail"
	"example.com/providers/sliced/internal/service/queue"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func New() *schema.Provider {
	all, resources := &clients.All{Services: map[string]clients.Service{}}, map[string]*schema.Resource{}
	for _, service := range []clients.Service{
		bucket.Service{},
		keys.Service{},
		mail.Service{},
		queue.Service{},
	} {
		all.Services[service.Name()] = service
		maps.Copy(resources, service.Resources())
	}
	return &schema.Provider{
		ResourcesMap:         resources,
		ConfigureContextFunc: func(context.Context, *schema.ResourceData) (any, diag.Diagnostics) { return all, nil },
	}
}
