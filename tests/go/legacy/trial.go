package main

import (
	"fmt"

	"example.com/providers/internal/trial"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// trialResource runs an action in an apply.
func trialResource() *schema.Resource {
	return &schema.Resource{Schema: trialSchema(true), Create: runTrial, Read: schema.Noop, Delete: schema.Noop}
}

// trialLookup runs an action in a plan.
func trialLookup() *schema.Resource {
	return &schema.Resource{Schema: trialSchema(false), Read: runTrial}
}

func trialSchema(forceNew bool) map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"action": {Type: schema.TypeString, Required: true, ForceNew: forceNew},
		"target": {Type: schema.TypeString, Required: true, ForceNew: forceNew},
		"result": {Type: schema.TypeString, Computed: true},
	}
}

func runTrial(d *schema.ResourceData, meta any) error {
	action := d.Get("action").(string)
	result, err := trial.Run(meta.(*client).HTTP, action, d.Get("target").(string))
	if err != nil {
		return fmt.Errorf("the trial failed: %w", err)
	}
	d.SetId(action)
	return d.Set("result", result)
}
