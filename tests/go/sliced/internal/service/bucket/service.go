package bucket

import (
	"example.com/providers/sliced/internal/clients"
	"example.com/providers/sliced/internal/sdk/bucket"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type Service struct{}

func (Service) Name() string { return "bucket" }

func (Service) NewClient() *bucket.Client { return new(bucket.Client) }

func (Service) Resources() map[string]*schema.Resource {
	return map[string]*schema.Resource{
		"sliced_bucket": clients.Resource(func(all *clients.All) string { return all.Bucket().Create() }),
	}
}
