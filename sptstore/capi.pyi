# For Cython only: see capi.pxd.
