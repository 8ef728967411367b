options:
  port: {type: int, default: 8080, description: The port that the server listens on.}
