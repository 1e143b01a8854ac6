# A log group. If HTTPS_PROXY names a proxy that isn't there, the apply fails within seconds, and
# the error names the proxy.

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

resource "aws_cloudwatch_log_group" "app" {
  name              = "/example/app"
  retention_in_days = 14
}
