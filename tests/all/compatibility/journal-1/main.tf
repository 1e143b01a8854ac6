terraform {
  required_providers {
    restapi = { source = "Mastercard/restapi" }
    test    = { source = "acme/test" }
  }
}

provider "restapi" {
  uri = "http://api.test"
}

provider "test" {
  report_to = "http://api.test"
}

resource "restapi_object" "a" {
  for_each = toset(["finished", "checkpointed", "doubted"])
  path     = "/objects"
  data     = jsonencode({ id = each.key, colour = "red" })
}

resource "test_thing" "answered" {
  value = "new"
}
