package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// thing holds its provider in a named field, since embedding it would give the resource the wrong
// Configure method.
type thing struct{ provider *modern }

// Create sets state only at its end, so a failed wait loses the id.
func (t thing) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	// The framework's providers keep their default time-outs in code.
	ctx, cancel := context.WithTimeout(ctx, 90*time.Minute)
	defer cancel()
	var plan model
	var secret types.String
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("secret"), &secret)...)
	object := plan.object()
	object.Secret = secret.ValueString()
	tflog.Debug(ctx, "about to make "+object.Name)
	if failed(&resp.Diagnostics, t.provider.Call(ctx, "POST", "/objects", object, &object)) {
		return
	}
	plan.ID, plan.Writes = types.StringValue(object.ID), types.Int64Value(1)
	tflog.Info(ctx, "the server named it "+object.ID, map[string]any{"shade": "tint-" + object.Colour})
	if failed(&resp.Diagnostics, t.await(ctx, plan.path())) {
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identity{plan.ID})...)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, "writes", []byte("1"))...)
}

func (t thing) await(ctx context.Context, path string) error {
	for {
		var object api.Object
		if err := t.provider.Call(ctx, "GET", path, nil, &object); err != nil || !object.Pending {
			return err
		}
		select {
		case <-time.After(t.provider.pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t thing) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state model
	var object api.Object
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identity{state.ID})...)
	if err := t.provider.Call(ctx, "GET", state.path(), nil, &object); errors.Is(err, api.ErrGone) {
		resp.State.RemoveResource(ctx)
	} else if !failed(&resp.Diagnostics, err) {
		state.take(object)
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (t thing) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan model
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	stored, problems := req.Private.GetKey(ctx, "writes")
	resp.Diagnostics.Append(problems...)
	if failed(&resp.Diagnostics, t.provider.Call(ctx, "PUT", plan.path(), plan.object(), nil)) {
		return
	}
	// An imported object has no count yet.
	writes, _ := strconv.ParseInt(string(stored), 10, 64)
	plan.Writes = types.Int64Value(writes + 1)
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identity{plan.ID})...)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, "writes", strconv.AppendInt(nil, writes+1, 10))...)
}

func (t thing) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state model
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	failed(&resp.Diagnostics, t.provider.Call(ctx, "DELETE", state.path(), nil, nil))
}

func (thing) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughWithIdentity(ctx, path.Root("id"), path.Root("key"), req, resp)
}

// failed records err, and reports whether anything has gone wrong so far.
func failed(problems *diag.Diagnostics, err error) bool {
	if err != nil {
		problems.AddError("The provider failed", err.Error())
	}
	return problems.HasError()
}
