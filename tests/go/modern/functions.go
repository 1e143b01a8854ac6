package main

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"
)

type join struct{}

func (join) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "join"
}

func (join) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary:           "Joins strings.",
		Parameters:        []function.Parameter{function.StringParameter{Name: "separator"}},
		VariadicParameter: function.StringParameter{Name: "parts", Description: "None may be empty."},
		Return:            function.StringReturn{},
	}
}

func (join) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var separator string
	var parts []string
	if resp.Error = req.Arguments.Get(ctx, &separator, &parts); resp.Error != nil {
		return
	}
	if slices.Contains(parts, "") {
		resp.Error = function.NewArgumentFuncError(1, "a part is empty")
		return
	}
	resp.Error = resp.Result.Set(ctx, strings.Join(parts, separator))
}

var consoleKind = "left out"

// consoleFunction shows which tags and stubs the provider was built with.
type consoleFunction struct{}

func (consoleFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "console"
}

func (consoleFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition.Return = function.StringReturn{}
}

func (consoleFunction) Run(ctx context.Context, _ function.RunRequest, resp *function.RunResponse) {
	resp.Error = resp.Result.Set(ctx, consoleKind)
}
