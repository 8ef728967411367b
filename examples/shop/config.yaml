options:
  port:
    type: int
    default: 8080
    description: The port that the workload listens on.
