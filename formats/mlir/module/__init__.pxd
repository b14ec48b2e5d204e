# The constants in an MLIR module: finding, reading and replacing them, without holding the whole text.
