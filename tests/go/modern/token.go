package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

type token struct{ *modern }

func (token) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = "modern_token"
}

func (token) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"value": schema.StringAttribute{Computed: true, Sensitive: true},
	}
}

func (t token) Open(ctx context.Context, _ ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	var value string
	if !failed(&resp.Diagnostics, t.Call(ctx, "GET", "/open", nil, &value)) {
		resp.Diagnostics.Append(resp.Result.SetAttribute(ctx, path.Root("value"), value)...)
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, "lease", []byte("7"))...)
	}
}

func (t token) Close(ctx context.Context, req ephemeral.CloseRequest, resp *ephemeral.CloseResponse) {
	lease, problems := req.Private.GetKey(ctx, "lease")
	resp.Diagnostics.Append(problems...)
	failed(&resp.Diagnostics, t.Call(ctx, "GET", "/close?lease="+string(lease), nil, nil))
}
