package main

import (
	"context"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type model struct {
	ID     types.String      `tfsdk:"id"`
	Name   types.String      `tfsdk:"name"`
	Colour types.String      `tfsdk:"colour"`
	Labels map[string]string `tfsdk:"labels"`
	Ports  []port            `tfsdk:"ports"`
	Secret types.String      `tfsdk:"secret"`
	Note   types.Dynamic     `tfsdk:"note"`
	// Writes is counted in private state, to show that private state round-trips.
	Writes types.Int64 `tfsdk:"writes"`
}

type port struct {
	Number int64 `tfsdk:"number"`
}

type identity struct {
	Key types.String `tfsdk:"key"`
}

func (thing) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "modern_thing"
}

func (thing) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	keep := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	replace := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	resp.Schema = schema.Schema{
		Version:             1,
		MarkdownDescription: "An object on the *server*.",
		Attributes: map[string]schema.Attribute{
			"id":     schema.StringAttribute{Computed: true, PlanModifiers: keep},
			"name":   schema.StringAttribute{Required: true, PlanModifiers: replace},
			"colour": schema.StringAttribute{Required: true},
			"labels": schema.MapAttribute{Optional: true, ElementType: types.StringType},
			"ports": schema.ListNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{"number": schema.Int64Attribute{Required: true}},
			}},
			"secret": schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: true},
			"note":   schema.DynamicAttribute{Optional: true},
			"writes": schema.Int64Attribute{Computed: true},
		},
	}
}

func (thing) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Version: 1, Attributes: map[string]identityschema.Attribute{
		"key": identityschema.StringAttribute{RequiredForImport: true, Description: "The server's id."},
	}}
}

func (thing) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config model
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	for i, port := range config.Ports {
		if port.Number > 65535 {
			at := path.Root("ports").AtListIndex(i).AtName("number")
			resp.Diagnostics.AddAttributeError(at, "Bad port", "It is too high for a port.")
		}
	}
}

func (m *model) path() string {
	return "/objects/" + m.ID.ValueString()
}

func (m *model) object() api.Object {
	object := api.Object{Name: m.Name.ValueString(), Colour: m.Colour.ValueString(), Labels: m.Labels}
	for _, port := range m.Ports {
		object.Ports = append(object.Ports, port.Number)
	}
	return object
}

func (m *model) take(object api.Object) {
	m.Name, m.Colour = types.StringValue(object.Name), types.StringValue(object.Colour)
	m.Labels, m.Ports = object.Labels, nil
	for _, number := range object.Ports {
		m.Ports = append(m.Ports, port{number})
	}
}
