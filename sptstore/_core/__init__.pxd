# Lets Cython find the headers of the modules here.
