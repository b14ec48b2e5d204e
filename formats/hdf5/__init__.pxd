# The kernels that the HDF5 format, which is in Python, needs.
