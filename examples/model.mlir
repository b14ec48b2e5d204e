// One layer, with its weights in a resource as torch-mlir and IREE export them.
func.func @layer(%x: tensor<8xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense_resource<fc_weight> : tensor<2x8xf32>
  %out = linalg.matvec ins(%w, %x : tensor<2x8xf32>, tensor<8xf32>) outs(%y : tensor<2xf32>) -> tensor<2xf32>
  return %out : tensor<2xf32>
}

{-#
  dialect_resources: {
    builtin: {
      fc_weight: "0x040000000000803F000000C1000000400000A0400000E04000004040000080C00000803F0000C0400000803F00000040000010C1000000400000803F0000004100004040"
    }
  }
#-}
