options:
  port:
    type: int
    default: 8080
    description: The port that nginx listens on.
  hostname:
    type: string
    default: ""
    description: The name in the URLs. By default it is the address of Juju's Service.
