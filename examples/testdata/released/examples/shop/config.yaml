options:
  port:
    type: int
    default: 8080
    description: The port that the workload listens on.
  greeting:
    type: string
    default: Welcome to the shop
    description: What the front page says, in at most 200 characters.
