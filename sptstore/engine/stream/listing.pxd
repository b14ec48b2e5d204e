# Between tensors and batches of entries.

from sptstore.engine.base cimport spt_status
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.flow cimport Flow, Piece


# What is left of a flow's latest piece or batch. Start from all zeros, and release both.
cdef struct Leftovers:
    Piece piece
    Entries batch


# The tensor's entries in storage order, padding included; or NULL. The flow keeps a reference.
cdef extern Flow* spti_flow_of_tensor(const Budget* budget, const Tensor* tensor) noexcept nogil
# The `next` of a packed flow.
cdef extern spt_status spti_list_next_piece(Flow* flow, Entries* batch) noexcept nogil
# Fills the caller's columns, whose length is `target.count`, with the next entries. That count then says how many there
# were. A packed flow's pieces are listed straight into the columns.
cdef extern spt_status spti_fill_batch(Flow* flow, Leftovers* rest, Entries* target) noexcept nogil
# Records what a layout's level types promise of the order in which it stores its entries.
cdef extern void spti_note_stored_order(Flow* flow, const Layout* layout) noexcept nogil
