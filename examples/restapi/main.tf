# An ordinary configuration. Nothing in it is for tfbox.

terraform {
  required_providers {
    restapi = {
      source  = "Mastercard/restapi"
      version = "~> 3.0"
    }
  }
}

variable "uri" {
  type    = string
  default = "http://127.0.0.1:8080"
}

provider "restapi" {
  uri                  = var.uri
  write_returns_object = true
}

resource "restapi_object" "user" {
  for_each = toset(["ada", "grace"])

  path = "/users"
  data = jsonencode({ id = each.key, role = "admin" })
}
