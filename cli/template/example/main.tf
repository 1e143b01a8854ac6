terraform {
  required_providers {
    @NAME@ = {
      source = "example/@NAME@"
    }
  }
}

variable "name" {
  type    = string
  default = "first"
}

provider "@NAME@" {
  url = "http://127.0.0.1:8080"
}

resource "@NAME@_thing" "example" {
  name = var.name
}
