# The functions of sptstore.h: they check a caller's arguments, and call the engine and the formats.
