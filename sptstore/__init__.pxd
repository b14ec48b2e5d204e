# Lets Cython find capi.pxd.
