# The unit state that the Python charm's framework keeps, with a deferred event.
"#notices#": |
  - [TraefikIngressCharm/on/config_changed[41], TraefikIngressCharm, _on_config_changed]
"TraefikIngressCharm/on/config_changed[41]": "{}\n"
"StoredStateData[_stored]": "{event_count: 57}\n"
"TraefikIngressCharm/StoredStateData[_stored]": "{config_hash: 4408113906521}\n"
"TraefikIngressCharm/TraefikRouteProvider[traefik-route]/StoredStateData[_stored]": "{external_host: edge.example.test, scheme: https}\n"
"TraefikIngressCharm/IngressPerAppRequirer[upstream-ingress]/StoredStateData[_stored]": "{current_url: null}\n"
