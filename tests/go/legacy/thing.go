package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/providers/internal/api"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func thing() *schema.Resource {
	port := &schema.Resource{Schema: map[string]*schema.Schema{
		"number": {Type: schema.TypeInt, Required: true, ValidateFunc: validatePort},
	}}
	return &schema.Resource{
		Description: "An object on the server.",
		Schema: map[string]*schema.Schema{
			"name":   {Type: schema.TypeString, Required: true, ForceNew: true},
			"colour": {Type: schema.TypeString, Optional: true, Default: "grey"},
			"labels": {Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}},
			"port":   {Type: schema.TypeSet, Optional: true, MaxItems: 3, Elem: port},
			"size":   {Type: schema.TypeFloat, Optional: true, Deprecated: "It has no effect."},
		},
		SchemaVersion:  1,
		StateUpgraders: []schema.StateUpgrader{{Type: thingV0().CoreConfigSchema().ImpliedType(), Upgrade: upgrade}},
		Timeouts:       &schema.ResourceTimeout{Create: schema.DefaultTimeout(time.Hour)},
		Importer:       &schema.ResourceImporter{State: schema.ImportStatePassthrough},
		Create:         create,
		Read:           read,
		Update:         update,
		Delete:         remove,
	}
}

func thingV0() *schema.Resource {
	return &schema.Resource{Schema: map[string]*schema.Schema{
		"name":  {Type: schema.TypeString, Required: true},
		"color": {Type: schema.TypeString, Optional: true},
	}}
}

func thingLookup() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"id":     {Type: schema.TypeString, Required: true},
			"colour": {Type: schema.TypeString, Computed: true},
		},
		Read: func(d *schema.ResourceData, meta any) error {
			var object api.Object
			d.SetId(d.Get("id").(string))
			err := meta.(*client).call("GET", path(d), nil, &object)
			return errors.Join(err, d.Set("colour", object.Colour))
		},
	}
}

func validatePort(value any, _ string) ([]string, []error) {
	if value.(int) > 65535 {
		return nil, []error{fmt.Errorf("%d is too high for a port", value)}
	}
	return nil, nil
}

func upgrade(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
	state["colour"] = state["color"]
	delete(state, "color")
	return state, nil
}

func create(d *schema.ResourceData, meta any) error {
	c, object := meta.(*client), wanted(d)
	log.Printf("[DEBUG] about to make %s", object.Name)
	if object.Labels["unique"] != "" {
		var others []api.Object
		if err := c.call("GET", "/objects", nil, &others); err != nil || len(others) > 0 {
			return errors.Join(err, errors.New("it may exist already"))
		}
	}
	if err := send(c, d, object); err != nil {
		return err
	}
	log.Printf("[INFO] the server named it %s", d.Id())
	for {
		var found api.Object
		if err := fetch(c, d, &found); errors.Is(err, api.ErrGone) && object.Labels["drops_id"] != "" {
			// Clear the id, as happens in a create that ends by calling its read.
			d.SetId("")
			return nil
		} else if err != nil {
			return err
		}
		if !found.Pending {
			return store(d, found)
		}
		time.Sleep(c.pause)
	}
}

// send creates the object and sets its id.
func send(c *client, d *schema.ResourceData, object api.Object) (err error) {
	switch c.creates {
	case "post":
		err = c.call("POST", "/objects", object, &object)
	case "put_collection":
		err = c.call("PUT", "/objects", object, &object)
	case "put_name":
		// Set the id before the write, as many providers do, so even a refused create returns one.
		object.ID = object.Name
		d.SetId(object.ID)
		return c.call("PUT", path(d), object, nil)
	case "look_first":
		// As in hashicorp/azurerm, an object that has been set up already must be imported.
		var found api.Object
		object.ID = object.Name
		if err := c.call("GET", "/objects/"+object.ID, nil, &found); err != nil && !errors.Is(err, api.ErrGone) {
			return err
		} else if found.Colour != "" {
			return errors.New("it exists already, so import it")
		}
		err = c.call("PUT", "/objects/"+object.ID, object, nil)
	default:
		err = fmt.Errorf("%q is no way to create", c.creates)
	}
	if err == nil {
		d.SetId(object.ID)
	}
	return err
}

func fetch(c *client, d *schema.ResourceData, object *api.Object) error {
	if c.readsByPost {
		return c.call("POST", "/read"+path(d), nil, object)
	}
	return c.call("GET", path(d), nil, object)
}

func read(d *schema.ResourceData, meta any) error {
	var object api.Object
	c := meta.(*client)
	err := fetch(c, d, &object)
	if errors.Is(err, api.ErrGone) || err != nil && c.readsByPost {
		d.SetId("")
		return nil
	} else if err != nil {
		return err
	}
	return store(d, object)
}

func update(d *schema.ResourceData, meta any) error {
	return meta.(*client).call("PUT", path(d), wanted(d), nil)
}

func remove(d *schema.ResourceData, meta any) error {
	return meta.(*client).call("DELETE", path(d), nil, nil)
}

func path(d *schema.ResourceData) string {
	return "/objects/" + d.Id()
}

func wanted(d *schema.ResourceData) api.Object {
	object := api.Object{Name: d.Get("name").(string), Colour: d.Get("colour").(string), Labels: map[string]string{}}
	for key, value := range d.Get("labels").(map[string]any) {
		object.Labels[key] = value.(string)
	}
	for _, port := range d.Get("port").(*schema.Set).List() {
		object.Ports = append(object.Ports, int64(port.(map[string]any)["number"].(int)))
	}
	return object
}

func store(d *schema.ResourceData, object api.Object) error {
	var ports []any
	for _, number := range object.Ports {
		ports = append(ports, map[string]any{"number": int(number)})
	}
	return errors.Join(
		d.Set("name", object.Name),
		d.Set("colour", object.Colour),
		d.Set("labels", object.Labels),
		d.Set("port", ports),
	)
}
