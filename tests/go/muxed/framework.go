package main

import (
	"context"
	"errors"
	"net/http"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type framework struct{ client api.Client }

func (*framework) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "muxed"
}

func (*framework) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]providerschema.Attribute{"url": providerschema.StringAttribute{Required: true}}
}

func (f *framework) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	f.client.HTTP = http.DefaultClient
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("url"), &f.client.URL)...)
}

func (f *framework) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return part{&f.client} }}
}

func (*framework) DataSources(context.Context) []func() datasource.DataSource { return nil }

type part struct{ client *api.Client }

type partModel struct {
	ID   types.String `tfsdk:"id"`
	Name types.String `tfsdk:"name"`
}

func (m partModel) path() string { return "/parts/" + m.ID.ValueString() }

func (m partModel) object() api.Object { return api.Object{Name: m.Name.ValueString()} }

func (part) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_part"
}

func (part) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	kept := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":   schema.StringAttribute{Computed: true, PlanModifiers: kept},
		"name": schema.StringAttribute{Required: true},
	}
}

func (p part) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan partModel
	var made api.Object
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if succeeded(&resp.Diagnostics, p.client.Call(ctx, "POST", "/parts", plan.object(), &made)) {
		plan.ID = types.StringValue(made.ID)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (p part) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state partModel
	var found api.Object
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if err := p.client.Call(ctx, "GET", state.path(), nil, &found); errors.Is(err, api.ErrGone) {
		resp.State.RemoveResource(ctx)
	} else if succeeded(&resp.Diagnostics, err) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("name"), found.Name)...)
	}
}

func (p part) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan partModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if succeeded(&resp.Diagnostics, p.client.Call(ctx, "PUT", plan.path(), plan.object(), nil)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (p part) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state partModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	succeeded(&resp.Diagnostics, p.client.Call(ctx, "DELETE", state.path(), nil, nil))
}

func (part) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("id"), req, resp)
}

func succeeded(problems *diag.Diagnostics, err error) bool {
	if err != nil {
		problems.AddError("The request failed", err.Error())
	}
	return err == nil
}
