// A provider on the plugin framework and protocol 6, which uses most of what they offer.
package main

import (
	"context"
	"log"
	"net/http"
	"time"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

func main() {
	options := providerserver.ServeOpts{Address: "example.com/acme/modern"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return &modern{} }, options); err != nil {
		log.Fatal(err)
	}
}

type modern struct {
	api.Client
	pause time.Duration
}

func (*modern) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "modern"
}

func (*modern) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"url":   schema.StringAttribute{Required: true, MarkdownDescription: "The *server*."},
		"pause": schema.StringAttribute{Optional: true},
	}
}

func (p *modern) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config struct {
		URL   string  `tfsdk:"url"`
		Pause *string `tfsdk:"pause"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	p.Client, p.pause = api.Client{URL: config.URL, HTTP: http.DefaultClient}, 10*time.Millisecond
	if config.Pause != nil {
		var err error
		p.pause, err = time.ParseDuration(*config.Pause)
		failed(&resp.Diagnostics, err)
	}
}

func (p *modern) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return thing{p} }}
}

func (p *modern) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return lookup{p} }}
}

func (p *modern) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return token{p} }}
}

func (*modern) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		func() function.Function { return join{} },
		func() function.Function { return consoleFunction{} },
	}
}
