"""The classes and functions on tensors in memory: thin modules over the engine."""
