# What the Python charm writes for one issued certificate.
tls:
  certificates:
  - certFile: /opt/traefik/juju/edge.example.test.cert
    keyFile: /opt/traefik/juju/edge.example.test.key
  stores:
    default:
      defaultCertificate:
        certFile: /opt/traefik/juju/edge.example.test.cert
        keyFile: /opt/traefik/juju/edge.example.test.key
