// sptstore shape=9
#tensor = sparse<2, 1.000000e-01> : tensor<5xf32, #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed(nonunique, nonordered)), posWidth = 32, crdWidth = 32 }>>
