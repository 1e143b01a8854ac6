# One of each resource. With `second`, each has arguments that it can change in place.

variable "second" {
  default = false
}

locals {
  tags = var.second ? { Name = "two & <more>", New = "" } : { Name = "one", Old = "x" }
}

resource "aws_vpc" "a" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = !var.second
  enable_dns_support   = !var.second
  tags                 = local.tags
}

resource "aws_subnet" "a" {
  vpc_id                  = aws_vpc.a.id
  cidr_block              = "10.0.1.0/24"
  availability_zone       = "eu-west-1a"
  map_public_ip_on_launch = !var.second
  tags                    = local.tags
}

resource "aws_subnet" "b" {
  vpc_id            = aws_vpc.a.id
  cidr_block        = "10.0.2.0/24"
  availability_zone = "eu-west-1b"
}

resource "aws_internet_gateway" "a" {
  vpc_id = aws_vpc.a.id
  tags   = local.tags
}

resource "aws_security_group" "b" {
  name_prefix = "b-"
  vpc_id      = aws_vpc.a.id
}

resource "aws_security_group" "a" {
  name   = "a"
  vpc_id = aws_vpc.a.id
  tags   = local.tags

  ingress {
    protocol    = var.second ? "tcp" : "6"
    from_port   = 80
    to_port     = var.second ? 81 : 80
    cidr_blocks = var.second ? ["10.1.0.0/16", "10.2.0.0/16"] : ["10.2.0.0/16", "10.1.0.0/16"]
    description = "web"
  }

  ingress {
    protocol        = "udp"
    from_port       = 53
    to_port         = 53
    security_groups = [aws_security_group.b.id]
    self            = true

    ipv6_cidr_blocks = [var.second ? "::/0" : "2001:DB8:0::/32"]
  }

  egress {
    protocol    = var.second ? "-1" : "all"
    from_port   = 0
    to_port     = 0
    cidr_blocks = [var.second ? "10.0.0.0/8" : "0.0.0.0/0"]
  }
}

resource "aws_key_pair" "a" {
  key_name   = "a"
  public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINdamAGCsQq31Uv+08lkBzoO4XLz2qYjJa8CGmj3B1Ea ${local.tags.Name}"
  tags       = local.tags
}

resource "aws_instance" "a" {
  ami                         = "ami-12345678"
  instance_type               = var.second ? "t3.small" : "t3.micro"
  subnet_id                   = aws_subnet.a.id
  key_name                    = aws_key_pair.a.key_name
  associate_public_ip_address = true
  vpc_security_group_ids      = [var.second ? aws_security_group.b.id : aws_security_group.a.id]
  source_dest_check           = var.second
  user_data                   = "#!/bin/sh\necho ${var.second}\n"
  tags                        = local.tags
}

resource "aws_elb" "a" {
  name                = "a"
  subnets             = var.second ? [aws_subnet.a.id, aws_subnet.b.id] : [aws_subnet.a.id]
  security_groups     = [var.second ? aws_security_group.b.id : aws_security_group.a.id]
  instances           = var.second ? [] : [aws_instance.a.id]
  idle_timeout        = var.second ? 90 : 60
  connection_draining = var.second
  tags                = local.tags

  listener {
    lb_port           = 80
    lb_protocol       = var.second ? "http" : "HTTP"
    instance_port     = var.second ? 8080 : 80
    instance_protocol = "http"
  }

  health_check {
    target              = "HTTP:80/"
    interval            = var.second ? 20 : 30
    timeout             = 3
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
}

resource "aws_launch_configuration" "a" {
  name_prefix     = "a-"
  image_id        = "ami-12345678"
  instance_type   = var.second ? "t3.small" : "t3.micro"
  security_groups = [aws_security_group.b.id]
  user_data       = "#!/bin/sh\n"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_group" "a" {
  name                 = "a"
  launch_configuration = aws_launch_configuration.a.name
  vpc_zone_identifier  = [aws_subnet.b.id]
  min_size             = var.second ? 2 : 1
  max_size             = 3

  dynamic "tag" {
    for_each = local.tags
    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = true
    }
  }
}

resource "aws_cloudwatch_log_group" "a" {
  name              = "/a"
  retention_in_days = var.second ? 0 : 7
  tags              = local.tags
}

resource "aws_cloudfront_function" "a" {
  name    = "a"
  runtime = "cloudfront-js-2.0"
  comment = local.tags.Name
  code    = "function handler(event) { return ${var.second} && event.request; }"
}

resource "aws_cloudfront_distribution" "a" {
  enabled = true
  comment = local.tags.Name
  aliases = var.second ? ["b.example.com", "a.example.com"] : null
  tags    = local.tags

  origin {
    origin_id   = "bucket"
    domain_name = "bucket.s3.amazonaws.com"
  }

  origin {
    origin_id   = "api"
    domain_name = "api.example.com"

    custom_origin_config {
      http_port              = 80
      https_port             = var.second ? 8443 : 443
      origin_protocol_policy = "https-only"
      origin_ssl_protocols   = ["TLSv1.2"]
    }
  }

  default_cache_behavior {
    target_origin_id       = "bucket"
    viewer_protocol_policy = "redirect-to-https"
    allowed_methods        = ["GET", "HEAD"]
    cached_methods         = ["GET", "HEAD"]
    cache_policy_id        = "658327ea-f89d-4fab-a63d-7e88639e58f6"

    function_association {
      event_type   = "viewer-request"
      function_arn = aws_cloudfront_function.a.arn
    }
  }

  ordered_cache_behavior {
    path_pattern           = "/api/*"
    target_origin_id       = "api"
    viewer_protocol_policy = "https-only"
    allowed_methods        = ["GET", "HEAD", "OPTIONS"]
    cached_methods         = ["GET", "HEAD"]
    default_ttl            = var.second ? 60 : null

    forwarded_values {
      query_string = true
      headers      = ["Origin"]

      cookies {
        forward = "none"
      }
    }
  }

  restrictions {
    geo_restriction {
      restriction_type = var.second ? "whitelist" : "none"
      locations        = var.second ? ["IE", "DE"] : []
    }
  }

  viewer_certificate {
    cloudfront_default_certificate = true
  }
}
