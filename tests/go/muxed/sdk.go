package main

import (
	"context"
	"errors"
	"net/http"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func sdkProvider() *schema.Provider {
	either := []string{"id", "name"}
	return &schema.Provider{
		Schema: map[string]*schema.Schema{"url": {Type: schema.TypeString, Required: true}},
		ConfigureFunc: func(d *schema.ResourceData) (any, error) {
			return &api.Client{URL: d.Get("url").(string), HTTP: http.DefaultClient}, nil
		},
		ResourcesMap: map[string]*schema.Resource{"muxed_thing": {
			Schema: map[string]*schema.Schema{
				"name":   {Type: schema.TypeString, Required: true, ForceNew: true},
				"colour": {Type: schema.TypeString, Optional: true},
			},
			Importer:      &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
			CreateContext: createThing,
			ReadContext:   readThing,
			UpdateContext: updateThing,
			DeleteContext: deleteThing,
		}},
		// This data source works, but rejects an empty configuration.
		DataSourcesMap: map[string]*schema.Resource{"muxed_thing": {
			Schema: map[string]*schema.Schema{
				"id":     {Type: schema.TypeString, Optional: true, ExactlyOneOf: either},
				"name":   {Type: schema.TypeString, Optional: true, Computed: true, ExactlyOneOf: either},
				"colour": {Type: schema.TypeString, Computed: true},
			},
			ReadContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
				d.SetId(d.Get("id").(string))
				return readThing(ctx, d, meta)
			},
		}},
	}
}

func createThing(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	var made api.Object
	err := meta.(*api.Client).Call(ctx, "POST", "/objects", wanted(d), &made)
	d.SetId(made.ID)
	return diag.FromErr(err)
}

func readThing(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	var object api.Object
	err := meta.(*api.Client).Call(ctx, "GET", "/objects/"+d.Id(), nil, &object)
	if errors.Is(err, api.ErrGone) {
		d.SetId("")
		return nil
	} else if err != nil {
		return diag.FromErr(err)
	}
	return diag.FromErr(errors.Join(d.Set("name", object.Name), d.Set("colour", object.Colour)))
}

func updateThing(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return diag.FromErr(meta.(*api.Client).Call(ctx, "PUT", "/objects/"+d.Id(), wanted(d), nil))
}

func deleteThing(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return diag.FromErr(meta.(*api.Client).Call(ctx, "DELETE", "/objects/"+d.Id(), nil, nil))
}

func wanted(d *schema.ResourceData) api.Object {
	return api.Object{Name: d.Get("name").(string), Colour: d.Get("colour").(string)}
}
