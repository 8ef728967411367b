options:
  port: {type: int, default: 80, description: The port.}
  title: {type: string, description: The title.}
  key: {type: secret, description: A secret.}
