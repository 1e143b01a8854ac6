package main

import (
	"context"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

type lookup struct{ *modern }

func (lookup) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "modern_thing"
}

func (lookup) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":     schema.StringAttribute{Required: true},
		"colour": schema.StringAttribute{Computed: true},
	}
}

func (l lookup) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var id string
	var object api.Object
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("id"), &id)...)
	if !failed(&resp.Diagnostics, l.Call(ctx, "GET", "/objects/"+id, nil, &object)) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("colour"), object.Colour)...)
	}
}
