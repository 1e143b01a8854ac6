# A provider whose create is an endless loop. Its source is tests/guests/examples/spins.rs.

terraform {
  required_providers {
    test = {
      source = "example/test"
    }
  }
}

provider "test" {
  during = "create"
}

resource "test_thing" "never" {}
