// Reads matrix.tns with MLIR's runtime library, and prints it.
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

llvm.mlir.global internal constant @name("matrix.tns\00")

func.func @main() {
  %name = llvm.mlir.addressof @name : !llvm.ptr
  %matrix = sparse_tensor.new %name : !llvm.ptr to tensor<?x?xf64, #CSR>
  sparse_tensor.print %matrix : tensor<?x?xf64, #CSR>
  bufferization.dealloc_tensor %matrix : tensor<?x?xf64, #CSR>
  return
}
