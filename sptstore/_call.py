"""Scripts that ask what memory and threads sptstore sees name this module."""

from sptstore._core.call import Call, spare_memory

__all__ = ["Call", "spare_memory"]
