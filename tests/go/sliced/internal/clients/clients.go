// Package clients holds what the services share.
package clients

import (
	"context"

	"example.com/providers/sliced/internal/sdk/bucket"
	"example.com/providers/sliced/internal/sdk/keys"
	"example.com/providers/sliced/internal/sdk/queue"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type Service interface {
	Name() string
	Resources() map[string]*schema.Resource
}

type All struct{ Services map[string]Service }

// client panics if the service is not registered.
func client[T any](all *All, name string) T {
	return all.Services[name].(interface{ NewClient() T }).NewClient()
}

func (all *All) Bucket() *bucket.Client { return client[*bucket.Client](all, "bucket") }
func (all *All) Keys() *keys.Client     { return client[*keys.Client](all, "keys") }
func (all *All) Queue() *queue.Client   { return client[*queue.Client](all, "queue") }

// Resource returns one whose id is the result of create.
func Resource(create func(*All) string) *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{"name": {Type: schema.TypeString, Optional: true, ForceNew: true}},
		CreateContext: func(_ context.Context, d *schema.ResourceData, all any) diag.Diagnostics {
			d.SetId(create(all.(*All)))
			return nil
		},
		ReadContext:   schema.NoopContext,
		DeleteContext: schema.NoopContext,
	}
}
