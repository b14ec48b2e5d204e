"""Where a downstream build finds the header and the library."""

import os

PREFIX = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def get_include() -> str:
    """Give the folder of sptstore.h, for a compiler's `-I`.

    Returns
    -------
    str

    Examples
    --------
    >>> import os
    >>> os.path.isfile(os.path.join(spt.get_include(), "sptstore.h"))
    True
    """
    return os.path.join(PREFIX, "include")


def get_library_dir() -> str:
    """Give the folder of libsptstore.so, for a linker's `-L`.

    Returns
    -------
    str

    Examples
    --------
    >>> import os
    >>> os.path.isfile(os.path.join(spt.get_library_dir(), "libsptstore.so"))
    True
    """
    return os.path.join(PREFIX, "lib")
