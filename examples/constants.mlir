// Three constants, one of them sparse.
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

memref.global "private" constant @bias : memref<3xf32> = dense<[0.5, -1.0, 2.0]>

func.func @main() {
  %weights = arith.constant sparse<[[0, 2], [1, 0]], [1.5, 4.0]> : tensor<2x3xf64, #CSR>
  %ones = arith.constant dense<1> : tensor<4xi32>
  return
}
