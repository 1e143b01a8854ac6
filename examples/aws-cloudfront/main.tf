# A function that can be turned off: tfbox apply -var on=false
#
# The engine deletes the function before it updates the distribution, and CloudFront refuses that.
# tfbox turns the two round, in the same apply.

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

variable "on" {
  default = true
}

resource "aws_cloudfront_function" "rewrite" {
  count   = var.on ? 1 : 0
  name    = "rewrite"
  runtime = "cloudfront-js-2.0"
  code    = "function handler(event) { return event.request; }"
}

resource "aws_cloudfront_distribution" "site" {
  enabled = true

  origin {
    origin_id   = "site"
    domain_name = "origin.example.com"

    custom_origin_config {
      http_port              = 80
      https_port             = 443
      origin_protocol_policy = "https-only"
      origin_ssl_protocols   = ["TLSv1.2"]
    }
  }

  default_cache_behavior {
    target_origin_id       = "site"
    viewer_protocol_policy = "redirect-to-https"
    allowed_methods        = ["GET", "HEAD"]
    cached_methods         = ["GET", "HEAD"]
    cache_policy_id        = "658327ea-f89d-4fab-a63d-7e88639e58f6" # AWS's CachingOptimized

    dynamic "function_association" {
      for_each = aws_cloudfront_function.rewrite
      content {
        event_type   = "viewer-request"
        function_arn = function_association.value.arn
      }
    }
  }

  restrictions {
    geo_restriction {
      restriction_type = "none"
    }
  }

  viewer_certificate {
    cloudfront_default_certificate = true
  }
}
