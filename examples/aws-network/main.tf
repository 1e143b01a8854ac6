# Two web servers behind a load balancer.
#
# Remove a subnet:  tfbox apply -var 'zones=["a"]'
#   AWS refuses to delete it while the load balancer is in it. tfbox updates the load balancer
#   first, in the same apply.
#
# Rename the group: tfbox apply -var group_name=front
#   That replaces the group while the servers still use it. tfbox creates the new group, moves
#   the servers to it and deletes the old one, in the same apply.
#
# Replace the VPC:  tfbox apply -var cidr=10.1.0.0/16
#   Everything in it is replaced too, in one apply.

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

variable "cidr" {
  default = "10.0.0.0/16"
}

variable "zones" {
  type    = set(string)
  default = ["a", "b"]
}

variable "group_name" {
  default = "web"
}

resource "aws_vpc" "main" {
  cidr_block           = var.cidr
  enable_dns_hostnames = true
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_subnet" "zone" {
  for_each          = var.zones
  vpc_id            = aws_vpc.main.id
  availability_zone = "eu-west-1${each.key}"
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 8, index(["a", "b", "c"], each.key))
}

resource "aws_security_group" "web" {
  name   = var.group_name
  vpc_id = aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 80
    to_port     = 80
    cidr_blocks = [aws_vpc.main.cidr_block]
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_instance" "web" {
  for_each               = var.zones
  ami                    = var.ami
  instance_type          = "t3.micro"
  subnet_id              = aws_subnet.zone[each.key].id
  vpc_security_group_ids = [aws_security_group.web.id]
}

resource "aws_elb" "web" {
  name            = "web"
  internal        = true
  subnets         = [for subnet in aws_subnet.zone : subnet.id]
  security_groups = [aws_security_group.web.id]
  instances       = [for server in aws_instance.web : server.id]

  listener {
    lb_port           = 80
    lb_protocol       = "http"
    instance_port     = 80
    instance_protocol = "http"
  }

  # A load balancer can change its subnets, but not its VPC.
  lifecycle {
    replace_triggered_by = [aws_vpc.main.id]
  }
}
