# Finding a module's aliases, constants and resources in its outline.

from formats.mlir.module.constants cimport Module
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef extern spt_status spti_module_scan(Job* job, Module* module) noexcept nogil
