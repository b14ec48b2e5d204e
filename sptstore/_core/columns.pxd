from sptstore.engine.model.entries cimport Entries


# Writable views of each column, the values last.
cdef list column_views(const Entries* entries)
