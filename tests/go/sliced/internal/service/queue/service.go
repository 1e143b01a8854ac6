package queue

import (
	"example.com/providers/sliced/internal/clients"
	"example.com/providers/sliced/internal/sdk/queue"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type Service struct{}

func (Service) Name() string { return "queue" }

func (Service) NewClient() *queue.Client { return new(queue.Client) }

func (Service) Resources() map[string]*schema.Resource {
	return map[string]*schema.Resource{
		"sliced_queue": clients.Resource(func(all *clients.All) string { return all.Queue().Create() + " and " + all.Keys().Create() }),
	}
}
