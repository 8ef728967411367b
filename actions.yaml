explain:
  description: |
    Say what is served, what is not, and why: relations, backends, settings that
    have no effect, the load balancer and certificates. Works on any unit.
  params:
    relation:
      type: [string, integer]
      description: Only this relation ("ingress:3" or "3"), or this endpoint's.
    application:
      type: string
      description: Only this application's relations.
    url:
      type: string
      description: |
        Say which route takes this URL or why none does, list the guards that it
        meets, and try that route's backends from the pod with a GET.
    format:
      type: string
      enum: [table, json]
      default: table
      description: A readable table, or JSON.
  additionalProperties: false

preview:
  description: |
    Say what other options would change, and change nothing: URLs, guards,
    certificate requests, and what would be invalid. Works on any unit.
  params:
    options:
      type: [string, object]
      properties: {} # Without it, Juju fails on a map as it looks for defaults.
      description: 'YAML of option names and values, such as "routing_mode: subdomain". Null resets one.'
  required: [options]
  additionalProperties: false

show-config:
  description: Print Traefik's static and dynamic configuration, with secrets removed.
  additionalProperties: false

show-proxied-endpoints:
  description: List the URLs of this proxy and of all it serves, at its own address.
  additionalProperties: false

show-external-endpoints:
  description: List the same URLs as they are published, through any upstream ingress.
  additionalProperties: false

resync:
  description: |
    Read and judge every databag afresh, then repair Traefik, the Service and the
    published URLs. Held routes stay.
  additionalProperties: false

rotate-key:
  description: |
    Make a new private key, and ask the authority for every certificate again with
    it. The old certificates are served until the new ones come. Run it on the leader.
  additionalProperties: false
