# The text formats: bytes to entries and back.
