# The name and the endpoints are read from the charm's own file, so that they cannot differ from it.
locals {
  metadata = yamldecode(file("${path.module}/../metadata.yaml"))

  provides = { for name in keys(local.metadata.provides) : replace(name, "-", "_") => name }
  requires = { for name in keys(local.metadata.requires) : replace(name, "-", "_") => name }
}
