terraform {
  required_providers {
    restapi = {
      source = "Mastercard/restapi"
    }
  }
}

variable "url" {
  default = "http://127.0.0.1:8080"
}

variable "report" {
  description = "Whether to create the report, which the server is slow to confirm"
  default     = false
}

provider "restapi" {
  uri                  = var.url
  write_returns_object = true
}

resource "restapi_object" "team" {
  path                    = "/teams"
  data                    = jsonencode({ name = "platform" })
  ignore_server_additions = true
}

resource "local_file" "team_id" {
  filename = "team-${restapi_object.team.id}.txt"
  content  = restapi_object.team.path
}

resource "restapi_object" "report" {
  count                   = var.report ? 1 : 0
  path                    = "/slow/reports"
  data                    = jsonencode({ name = "weekly" })
  ignore_server_additions = true
}
