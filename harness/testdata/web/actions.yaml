greet:
  description: Say hello.
  params:
    name: {type: string, default: world}
  additionalProperties: false
