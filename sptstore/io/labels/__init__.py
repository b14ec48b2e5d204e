"""The names of a tensor's indices, which ride beside it. They pass in batches, so that any number fit in memory."""
