# Reading and writing files from Python.
