"""Tensors that do not fit in memory: batches, sorted runs on disk, and their merge."""
