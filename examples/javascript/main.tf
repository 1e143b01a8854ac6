terraform {
  required_providers {
    objects = {
      source = "example/objects"
    }
  }
}

provider "objects" {
  url = "http://127.0.0.1:8080"
}

resource "objects_item" "ball" {
  name   = "ball"
  colour = "red"
}

# Its name is unknown until the ball exists.
resource "objects_item" "box" {
  name = "box for ${objects_item.ball.id}"
}
