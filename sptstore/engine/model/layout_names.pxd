# Layouts by name: `csr`, `csf:2,0,1`, `bsr:2x3` and the rest.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span, Text
from sptstore.engine.model.layout cimport Layout


cdef enum:
    ANY_RANK = -1


# The names that suit every rank.
cdef enum Family:
    DENSE
    COO
    COO_AOS
    COO_UNORDERED
    CSF


# Makes a family's layout, with its dimensions in order and its widths open.
cdef extern void spti_family_layout(Layout* layout, Family family, int ndim) noexcept nogil
# Takes a name or an encoding, and checks its rank against `ndim` unless that is ANY_RANK.
cdef extern spt_status spti_layout_parse(Job* job, Span text, int ndim, Layout* layout) noexcept nogil
# Replaces `name` with the name that fits whatever the widths, or returns False.
cdef extern bint spti_layout_name(const Layout* layout, Text* name) noexcept nogil
