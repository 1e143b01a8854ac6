locals {
  v = "one"
}

resource "restapi_object" "plain" {
  path = "/plain"
  data = <<-JSON
    {
      "v": "${local.v}", "id": "p",
      "text": "<é> & \"\u2028\"\n", "numbers": [1, -2.5, 999999], "none": null,
      "deep": { "z": [true, { "b": [] }], "a": {} }
    }
  JSON
}

resource "restapi_object" "custom" {
  path           = "/custom"
  create_path    = "/custom/{id}/new"
  read_path      = "/custom/{id}/show"
  update_path    = "/custom/{id}/edit"
  destroy_path   = "/custom/{id}/drop"
  create_method  = "PUT"
  read_method    = "REPORT"
  update_method  = "PATCH"
  destroy_method = "POST"
  query_string   = "a=1&b=%20"
  id_attribute   = "meta/name"
  data           = jsonencode({ meta = { name = "a b" }, v = local.v })
  read_data      = "{ \"verbose\": true, \"depth\": 2.0 }"
  update_data    = jsonencode({ op = "set", v = local.v })
  destroy_data   = "{}"
}

resource "restapi_object" "given" {
  path      = "/given?tenant=t"
  object_id = "g"
  data      = jsonencode({ id = "g", v = local.v })
}

resource "restapi_object" "searched" {
  path         = "/searched"
  query_string = "all=1"
  data         = jsonencode({ id = "s", v = local.v })
  read_search = {
    search_key   = "id"
    search_value = "{id}"
    query_string = "limit=5"
    search_patch = jsonencode([
      { op = "add", path = "/scratch", value = 1.5 },
      { op = "test", path = "/scratch", value = 1.5 },
      { op = "remove", path = "/scratch" },
    ])
  }
}

resource "restapi_object" "ignoring" {
  path              = "/ignoring"
  data              = jsonencode({ id = "i", meta = { at = 1, by = "me" } })
  ignore_changes_to = ["rev", "meta.at"]
}

resource "restapi_object" "deaf" {
  path                      = "/deaf"
  data                      = jsonencode({ id = "d", v = local.v })
  ignore_all_server_changes = true
}

resource "restapi_object" "replaced" {
  path      = "/replaced"
  data      = jsonencode({ id = "r", spec = { v = local.v } })
  force_new = ["spec.v", "absent"]
}

resource "restapi_object" "sparse" {
  path = "/sparse"
  data = jsonencode({ id = "s", unset = null })
}

data "restapi_object" "read" {
  path              = "/people"
  query_string      = "q=1"
  read_query_string = ""
  search_key        = "name/first"
  search_value      = "Bob"
}

data "restapi_object" "listed" {
  path                    = "/unused"
  search_path             = "/directory"
  search_data             = "{ \"page\": 1 }"
  results_key             = "page/items"
  results_contains_object = true
  id_attribute            = "name/first"
  search_key              = "id"
  search_value            = "7"
}
