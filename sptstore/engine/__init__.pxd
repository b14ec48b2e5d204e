# The storage engine: plain structs and nogil functions, with no Python in them.
