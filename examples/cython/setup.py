from Cython.Build import cythonize
from setuptools import Extension, setup

import sptstore

setup(ext_modules=cythonize([Extension("fibers", ["fibers.pyx"], include_dirs=[sptstore.get_include()])]))
