output "app_name" {
  description = "The application's name in its model."
  value       = juju_application.holdfast.name
}

output "application" {
  description = "The whole juju_application resource."
  value       = juju_application.holdfast
}

output "endpoints" {
  description = "All of provides and requires in one map."
  value       = merge(local.provides, local.requires)
}

output "provides" {
  description = "The names of the provided endpoints. A key has underscores for hyphens, as in ingress_per_unit."
  value       = local.provides
}

output "requires" {
  description = "The names of the required endpoints, keyed likewise."
  value       = local.requires
}
