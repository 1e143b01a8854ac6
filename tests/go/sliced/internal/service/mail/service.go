package mail

import (
	"example.com/providers/sliced/internal/clients"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type Service struct{}

func (Service) Name() string { return "mail" }

func (Service) Resources() map[string]*schema.Resource {
	return map[string]*schema.Resource{
		"sliced_mailbox": clients.Resource(func(*clients.All) string { return "a mailbox" }),
	}
}
