package main

import (
	"context"

	"example.com/providers/internal/trial"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// trialResource runs an action in an apply.
func trialResource() *schema.Resource {
	return &schema.Resource{Schema: trialSchema(true), CreateWithoutTimeout: runTrial, Read: schema.Noop, Delete: schema.Noop}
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
