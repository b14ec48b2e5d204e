"""Level types as Python integers."""

import operator

from libc.stdint cimport uint64_t

from sptstore._core.call cimport Call
from sptstore.engine cimport base
from sptstore.engine.base cimport spt_level_type
from sptstore.engine.base.text cimport Text, clear_text, span_between, span_of
from sptstore.engine.model.level_type cimport (
    FORMAT_BITS, spti_level_format_named, spti_level_type_check, spti_level_type_from_mlir, spti_level_type_parse,
    spti_level_type_print, spti_level_type_to_mlir,
)

from sptstore._core.errors import LayoutError


NONUNIQUE, NONORDERED, SOA = <int>base.SPT_NONUNIQUE, <int>base.SPT_NONORDERED, <int>base.SPT_SOA


cdef uint64_t as_bits(value) except? 0:
    if not 0 <= operator.index(value) < 2**64:
        raise LayoutError(f"{value} is not a level type")
    return operator.index(value)


cdef spt_level_type format_bit(format) except? 0:
    if isinstance(format, str):
        return spti_level_format_named(span_of(format.encode())) or LevelType.parse(format) & FORMAT_BITS
    return as_bits(format) & FORMAT_BITS


class LevelType(int):
    """A level's format and properties, as bits of an integer."""

    __slots__ = ()
    __module__ = "sptstore"

    def __new__(cls, value):
        cdef Call call = Call()
        call.check(spti_level_type_check(&call.job, as_bits(value)))
        return int.__new__(cls, value)

    @classmethod
    def parse(cls, str text not None):
        """Read "compressed(nonunique)", or the older "compressed-nu"."""
        cdef Call call = Call()
        cdef spt_level_type level = 0
        cdef bytes encoded = text.encode(errors="replace")
        cdef const char* start = encoded
        call.check(spti_level_type_parse(&call.job, span_between(start, start + len(encoded)), &level))
        return cls(level)

    @classmethod
    def from_mlir(cls, value):
        """The level type with this 64-bit value in MLIR 22."""
        cdef Call call = Call()
        cdef spt_level_type level = 0
        call.check(spti_level_type_from_mlir(&call.job, as_bits(value), &level))
        return cls(level)

    def to_mlir(self):
        """The 64-bit value in MLIR 22."""
        return spti_level_type_to_mlir(self)

    def is_any(self, *formats):
        """Whether the format is one of `formats`, each a level type or a name. Properties are ignored."""
        cdef spt_level_type mask = 0
        for format in formats:
            mask |= format_bit(format)
        return base.is_any(self, mask)

    @property
    def is_dense(self):
        return base.is_dense(self)

    @property
    def is_compressed(self):
        return base.is_compressed(self)

    @property
    def is_singleton(self):
        return base.is_singleton(self)

    @property
    def is_loose_compressed(self):
        return base.is_loose(self)

    @property
    def is_structured(self):
        return base.is_structured(self)

    @property
    def is_unique(self):
        return base.is_unique(self)

    @property
    def is_ordered(self):
        return base.is_ordered(self)

    def __str__(self):
        cdef Text text
        clear_text(&text)
        spti_level_type_print(&text, self)
        return text.data.decode()

    def __repr__(self):
        return f"LevelType.parse({str(self)!r})"


LevelType.DENSE = LevelType(<int>base.SPT_DENSE)
LevelType.COMPRESSED = LevelType(<int>base.SPT_COMPRESSED)
LevelType.SINGLETON = LevelType(<int>base.SPT_SINGLETON)
LevelType.LOOSE_COMPRESSED = LevelType(<int>base.SPT_LOOSE_COMPRESSED)
LevelType.BATCH = LevelType(<int>base.SPT_BATCH)
