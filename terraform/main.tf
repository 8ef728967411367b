terraform {
  required_version = ">= 1.5"

  required_providers {
    juju = {
      source  = "juju/juju"
      version = ">= 1.0" # the first with model_uuid
    }
  }
}

resource "juju_application" "holdfast" {
  model_uuid = var.model_uuid
  name       = var.app_name
  units      = var.units

  # The charm manages its Service and its own StatefulSet.
  trust = true

  charm {
    name     = local.metadata.name
    channel  = var.channel
    revision = var.revision
    base     = var.base
  }

  config             = var.config
  constraints        = var.constraints
  resources          = var.resources
  storage_directives = var.storage_directives
}
