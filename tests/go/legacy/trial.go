package main

import (
	"context"
	"crypto/rand"
	"time"

	"example.com/providers/internal/trial"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// trialResource runs an action in an apply.
func trialResource() *schema.Resource {
	return &schema.Resource{
		Schema: trialSchema(true), CustomizeDiff: planTrial,
		CreateWithoutTimeout: runTrial, Read: schema.Noop, Delete: schema.Noop,
	}
}

var instance = rand.Text()

// planTrial computes for a while in a plan, and gives the instance's name as the result. With a
// target, it also makes a request.
func planTrial(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	if d.Get("action") != "name_instance" {
		return nil
	}
	for start := time.Now(); time.Since(start) < 30*time.Millisecond; {
	}
	if url := d.Get("target").(string); url != "" {
		trial.Run(ctx, meta.(*client).HTTP, "get", url)
	}
	return d.SetNew("result", instance)
}

// trialLookup runs an action in a plan.
func trialLookup() *schema.Resource {
	return &schema.Resource{Schema: trialSchema(false), ReadWithoutTimeout: runTrial}
}

func trialSchema(forceNew bool) map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"action": {Type: schema.TypeString, Required: true, ForceNew: forceNew},
		"target": {Type: schema.TypeString, Required: true, ForceNew: forceNew},
		"result": {Type: schema.TypeString, Computed: true},
	}
}

func runTrial(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	action := d.Get("action").(string)
	result, err := trial.Run(ctx, meta.(*client).HTTP, action, d.Get("target").(string))
	if err != nil {
		return diag.Errorf("the trial failed: %v", err)
	}
	d.SetId(action)
	return diag.FromErr(d.Set("result", result))
}
