purge:
  description: Delete old notes.
  params:
    days: {type: integer, default: 365, description: The age from which a note is deleted.}
  additionalProperties: false
