# Single values of any type, and arrays of them: casts, sums and comparisons.
