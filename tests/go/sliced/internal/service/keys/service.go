package keys

import (
	"example.com/providers/sliced/internal/clients"
	"example.com/providers/sliced/internal/sdk/keys"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type Service struct{}

func (Service) Name() string { return "keys" }

func (Service) NewClient() *keys.Client { return new(keys.Client) }

func (Service) Resources() map[string]*schema.Resource {
	return map[string]*schema.Resource{
		"sliced_key": clients.Resource(func(all *clients.All) string { return all.Keys().Create() }),
	}
}
