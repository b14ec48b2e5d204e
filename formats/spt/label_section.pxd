# The contents of the section LABL.

from formats.labels cimport Labels
from formats.spt.writer cimport Writer
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.model.tensor cimport Tensor


# The labels share the buffer of `section`.
cdef extern spt_status spti_parse_labels(
    Job* job, const Bytes* section, const Tensor* outline, Labels* labels) noexcept nogil
# Refuses labels that do not suit the tensor or the format. They may be NULL, here and below.
cdef extern spt_status spti_admit_labels(Job* job, const Labels* labels, const Tensor* outline) noexcept nogil
# The whole section, if there are any labels. They have been admitted.
cdef extern spt_status spti_put_labels(Writer* writer, const Labels* labels) noexcept nogil
