"""MLIR modules for the tests to read and edit."""

import numpy as np

import sptstore as spt

# Values that each element type holds exactly.
ELEMENTS = {
    "i1": [True, False, False],
    "i4": [-8, 7, 0],
    "ui2": [3, 0, 1],
    "si8": [-128, 0, 127],
    "i24": [-(2**23), 0, 70_000],
    "i53": [-(2**52), 0, 5],
    "index": [-1, 0, 2**40],
    "bf16": [1.5, 0, -256],
    "tf32": [1 + 2**-10, 0, -3],
    "f4E2M1FN": [0.5, 0, -6],
    "f6E3M2FN": [0.25, 0, -28],
    "f64": [0.1, 0, -np.inf],
    "complex<f16>": [1 - 2j, 0, 0.5j],
}


def module_of(**constants):
    lines = [f'  %{name} = "my.constant"() {{value = {text}}} : () -> i8\n' for name, text in constants.items()]
    return "module {\n" + "".join(lines) + "}\n"


def resource(data, type):
    """Its constant is on line 2, and its blob on line 5."""
    blob = f'blob: "0x04000000{data.hex().upper()}"'
    constant = module_of(w=f"dense_resource<blob> : tensor<{type}>")
    return f"{constant}{{-# dialect_resources: {{ builtin: {{\n  {blob}\n}} }} #-}}\n"


def raw_bytes(literal):
    """Whole bytes for each value, as the printer has them in a blob. That takes over 100 values which differ."""
    if literal.element_type == "i1":
        return literal.values.tobytes()
    values = np.append(literal.values, np.resize(ELEMENTS[literal.element_type], 101).astype(literal.values.dtype))
    data = bytes.fromhex(str(spt.Literal(element_type=literal.element_type, values=values)).split('"')[1][2:])
    return data[: len(data) // len(values) * len(literal.values)]
