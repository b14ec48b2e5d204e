{-# external_resources: { reproducer: { pipeline: "cse", verify_each: true } },
    dialect_resources: { builtin: { "tied weight": "0x0100000001000101", early: "0x02000000FFFF0700" } } #-}
"memref.global"() <{initial_value = dense_resource<early> : tensor<2xi16>, sym_name = "g", type = memref<2xi16>}> : () -> ()
func.func @f() {
  %a = arith.constant dense_resource<"tied weight"> : tensor<4xi1>
  %b = arith.constant dense_resource<"tied weight"> : tensor<4xi1>
  %c = arith.constant dense_resource<long> : tensor<9xf64>
  %d = arith.constant dense<[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00, 5.000000e+00], // a row
                             [6.000000e+00, 7.000000e+00, 8.000000e+00, 9.000000e+00, 1.000000e+01]]> : tensor<2x5xf32>
  return
}
{-# dialect_resources: { builtin: {
  long: "0x08000000000000000000F03F000000000000004000000000000008400000000000001040000000000000144000000000000018400000000000001C4000000000000020400000000000002240"
} } #-}
