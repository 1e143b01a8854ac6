# Machines that may be slow to start. The provider has no time-out of its own, so it waits for as
# long as `timeouts` says.
#
# With -var patience=3s the apply fails, the errors give each one's last status, and all of them
# are in state, as tainted. `tfbox untaint` keeps one that has started since.

terraform {
  required_providers {
    aws = {
      source = "tfbox/aws"
    }
  }
}

provider "aws" {
  region = "eu-west-1"
}

variable "ami" {
  description = "An image in eu-west-1"
  type        = string
}

variable "patience" {
  default = "1h"
}

resource "aws_instance" "worker" {
  count         = 9
  ami           = var.ami
  instance_type = "t3.micro"

  timeouts {
    create = var.patience
  }
}

resource "aws_launch_configuration" "pool" {
  name_prefix   = "pool-"
  image_id      = var.ami
  instance_type = "t3.micro"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_group" "pool" {
  name                 = "pool"
  launch_configuration = aws_launch_configuration.pool.name
  availability_zones   = ["eu-west-1a"]
  min_size             = 2
  max_size             = 2

  timeouts {
    create = var.patience
  }
}
