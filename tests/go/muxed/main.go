// A mux of a server on SDK v2 and one on the plugin framework. MUXED_LAYOUT picks how they are joined.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-mux/tf5muxserver"
	"github.com/hashicorp/terraform-plugin-mux/tf5to6server"
	"github.com/hashicorp/terraform-plugin-mux/tf6muxserver"
	"github.com/hashicorp/terraform-plugin-mux/tf6to5server"
)

const address = "example.com/acme/muxed"

// beforeServing is for the build that breaks its mux.
var beforeServing = func(tfprotov6.ProviderServer) {}

func main() {
	ctx := context.Background()
	sdk := sdkProvider().GRPCProvider
	framework5, framework6 := providerserver.NewProtocol5(&framework{}), providerserver.NewProtocol6(&framework{})
	var err error
	switch layout := os.Getenv("MUXED_LAYOUT"); layout {
	case "":
		mux := must(tf6muxserver.NewMuxServer(ctx, just(must(tf5to6server.UpgradeServer(ctx, sdk))), framework6))
		beforeServing(mux)
		err = tf6server.Serve(address, mux.ProviderServer)
	case "protocol 5":
		err = tf5server.Serve(address, must(tf5muxserver.NewMuxServer(ctx, sdk, framework5)).ProviderServer)
	case "upgraded":
		mux := must(tf5muxserver.NewMuxServer(ctx, sdk, framework5))
		err = tf6server.Serve(address, just(must(tf5to6server.UpgradeServer(ctx, mux.ProviderServer))))
	case "downgraded":
		mux := must(tf6muxserver.NewMuxServer(ctx, just(must(tf5to6server.UpgradeServer(ctx, sdk))), framework6))
		err = tf5server.Serve(address, just(must(tf6to5server.DowngradeServer(ctx, mux.ProviderServer))))
	case "wrapped":
		mux := must(tf5muxserver.NewMuxServer(ctx, sdk, framework5))
		err = tf5server.Serve(address, just[tfprotov5.ProviderServer](&wrapper{ProviderServer: mux}))
	default:
		err = errors.New("there is no layout " + layout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// wrapper is a provider's own server, which needs the schema call first, as older libraries do.
type wrapper struct {
	tfprotov5.ProviderServer
	hasGivenSchema bool
}

func (w *wrapper) GetProviderSchema(ctx context.Context, req *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	w.hasGivenSchema = true
	resp, err := w.ProviderServer.GetProviderSchema(ctx, req)
	resp.ServerCapabilities = nil
	return resp, err
}

func (w *wrapper) ConfigureProvider(ctx context.Context, req *tfprotov5.ConfigureProviderRequest) (*tfprotov5.ConfigureProviderResponse, error) {
	if !w.hasGivenSchema {
		return nil, errors.New("nobody has asked for the schema")
	}
	return w.ProviderServer.ConfigureProvider(ctx, req)
}

func just[T any](server T) func() T { return func() T { return server } }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
