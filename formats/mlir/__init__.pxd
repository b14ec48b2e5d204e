# MLIR literals, and the .mlir files that hold them.
