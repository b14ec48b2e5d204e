# The stable, threaded radix sort.
