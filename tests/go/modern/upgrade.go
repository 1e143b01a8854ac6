package main

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// older has the fields of version 0's state and identity, and of a legacy_thing.
type older struct{ ID, Name, Color, Colour string }

func (o older) model() model {
	return model{
		ID:     types.StringValue(o.ID),
		Name:   types.StringValue(o.Name),
		Colour: types.StringValue(o.Color + o.Colour),
	}
}

func (thing) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	upgrade := func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
		var old older
		if !failed(&resp.Diagnostics, json.Unmarshal(req.RawState.JSON, &old)) {
			resp.Diagnostics.Append(resp.State.Set(ctx, old.model())...)
		}
	}
	return map[int64]resource.StateUpgrader{0: {StateUpgrader: upgrade}}
}

func (thing) UpgradeIdentity(context.Context) map[int64]resource.IdentityUpgrader {
	upgrade := func(ctx context.Context, req resource.UpgradeIdentityRequest, resp *resource.UpgradeIdentityResponse) {
		var old older
		if !failed(&resp.Diagnostics, json.Unmarshal(req.RawIdentity.JSON, &old)) {
			resp.Diagnostics.Append(resp.Identity.Set(ctx, identity{old.model().ID})...)
		}
	}
	return map[int64]resource.IdentityUpgrader{0: {IdentityUpgrader: upgrade}}
}

func (thing) MoveState(context.Context) []resource.StateMover {
	move := func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		var old older
		if req.SourceTypeName == "legacy_thing" && !failed(&resp.Diagnostics, json.Unmarshal(req.SourceRawState.JSON, &old)) {
			resp.Diagnostics.Append(resp.TargetState.Set(ctx, old.model())...)
			resp.Diagnostics.Append(resp.TargetIdentity.Set(ctx, identity{old.model().ID})...)
		}
	}
	return []resource.StateMover{{StateMover: move}}
}
