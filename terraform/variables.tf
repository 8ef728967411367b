variable "model_uuid" {
  description = "The UUID of a Kubernetes model."
  type        = string
}

variable "channel" {
  description = "The Charmhub channel to follow."
  type        = string
}

variable "revision" {
  description = "A revision to pin, or null for the channel's newest."
  type        = number
  default     = null
}

variable "base" {
  description = "A base such as ubuntu@26.04, or null for Juju to choose."
  type        = string
  default     = null
}

variable "app_name" {
  description = "The application's name in its model."
  type        = string
  default     = "holdfast"
}

variable "units" {
  description = "The number of replicas. It takes two to lose no request in a refresh."
  type        = number
  default     = 1
}

variable "config" {
  description = "Options, by their names in config.yaml."
  type        = map(string)
  default     = {}
}

variable "constraints" {
  description = "Juju's constraints on the pods."
  type        = string
  default     = "arch=amd64"
}

variable "resources" {
  description = "An image or a resource's revision, under the key traefik-image."
  type        = map(string)
  default     = {}
}

variable "storage_directives" {
  description = "A pool and a size, under the key configurations."
  type        = map(string)
  default     = {}
}
