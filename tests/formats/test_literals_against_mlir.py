import math
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sptstore as spt

INTEGER_WIDTHS = [1, 2, 4, 7, 8, 16, 24, 32, 53, 63, 64, 65, 67, 128, 300]
FLOAT_WIDTHS = {"f16": 16, "bf16": 16, "tf32": 19, "f32": 32, "f64": 64, "f4E2M1FN": 4, "f6E2M3FN": 6, "f6E3M2FN": 6}
for name in ["E3M4", "E4M3", "E4M3B11FNUZ", "E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ", "E8M0FNU"]:
    FLOAT_WIDTHS[f"f8{name}"] = 8
WIDTHS = {f"{sign}i{width}": width for sign in ("", "s", "u") for width in INTEGER_WIDTHS} | FLOAT_WIDTHS
PARTS = [*WIDTHS, "index"]
COMPLEX = [f"complex<{part}>" for part in ["f16", "bf16", "f32", "f64", "f8E5M2", "i8", "ui16", "i53", "si67"]]
ELEMENT_TYPES = [*PARTS, *COMPLEX, "!my.string"]
SHAPES = [(), (1,), (7,), (2, 3), (3, 1, 2), (100,), (101,), (9, 15), (0,), (2, 0, 3)]


def integer_text(random, name):
    width = WIDTHS.get(name, 64)
    low = 0 if name.startswith("ui") else -(2 ** (width - 1))
    high = 2 ** (width - (name.startswith("si") or name == "index")) - 1
    number = random.choice([low, high, random.randint(low, high), random.randint(low, high) >> width // 2])
    return random.choice([str, hex])(number)


def float_text(random, name):
    form = random.randrange(4)
    if form == 0:
        return hex(random.getrandbits(WIDTHS[name]))
    sign = "" if name == "f8E8M0FNU" else random.choice(["", "-"])
    digits = random.randrange(10 ** random.randint(1, 22))
    if form == 1:
        return f"{sign}{digits}."
    return (
        f"{sign}{random.randrange(10)}.{digits}e{random.randint(-6, 6) * (1 if form == 2 else random.randint(1, 45))}"
    )


def value_text(random, name):
    if name.startswith("complex"):
        return f"({value_text(random, name[8:-1])}, {value_text(random, name[8:-1])})"
    if name.startswith("!"):
        return '"' + "".join(random.choices(["a", "]>", "//", "é", r"\"", r"\\", r"\n", r"\00", r"\fF"], k=3)) + '"'
    return float_text(random, name) if name in FLOAT_WIDTHS else integer_text(random, name)


def nested(shape, item):
    return f"[{', '.join(nested(shape[1:], item) for _ in range(shape[0]))}]" if shape else item()


def literal_text(random, name):
    shape = random.choice(SHAPES)
    count, is_splat = math.prod(shape), random.random() < 0.2
    containers = ["tensor"] if name not in PARTS or count == 0 else ["tensor", "vector", "memref"]
    type = f"{random.choice(containers)}<{''.join(f'{extent}x' for extent in shape)}{name}>"
    if count == 0:
        return f"{random.choice(['dense', 'sparse'])}<> : {type}"
    if not shape or random.random() < 0.5:
        return f"dense<{nested(() if is_splat else shape, lambda: value_text(random, name))}> : {type}"
    # Distinct, because MLIR's printer loses entries whose indices are all equal.
    cells = random.sample(range(count), random.choice([count, random.randint(1, count)]))
    indices = cells if len(shape) == 1 and is_splat else np.transpose(np.unravel_index(cells, shape)).tolist()
    return f"sparse<{indices}, {nested(() if is_splat else (len(cells),), lambda: value_text(random, name))}> : {type}"


def through_mlir(mlir_opt, texts):
    module = "".join(f'"my.op"() {{value = {text}}} : () -> ()\n' for text in texts)
    command = [mlir_opt, "--allow-unregistered-dialect", "--mlir-print-local-scope"]
    done = subprocess.run(command, input=module, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    return re.findall(r"\{value = (.*)\} : \(\) -> \(\)", done.stdout)


@pytest.fixture
def assert_agrees(mlir_opt):
    def check(texts):
        ours = [str(spt.parse_literal(text)) for text in texts]
        for theirs, expected in zip(through_mlir(mlir_opt, texts + ours), ours + ours, strict=True):
            assert expected == theirs
        assert [str(spt.parse_literal(text)) for text in ours] == ours

    return check


@settings(max_examples=settings().max_examples // 12)
@given(random=st.randoms(use_true_random=True))
def test_random_literals_print_as_in_mlir(assert_agrees, random):
    assert_agrees([literal_text(random, name) for name in ELEMENT_TYPES * 2])


def test_every_small_float_prints_as_in_mlir(assert_agrees):
    texts = []
    for name, width in FLOAT_WIDTHS.items():
        patterns = [hex(bits) for bits in range(2**width)] if width <= 8 else []
        for start in range(0, len(patterns), 16):
            texts.append(f"dense<[{', '.join(patterns[start : start + 16])}]> : tensor<16x{name}>")
    assert_agrees(texts)


def test_types_print_as_in_mlir(assert_agrees):
    encoding = "#sparse_tensor.encoding<{{map = (i) -> (i : compressed), {}}}>".format
    assert_agrees(
        [
            "dense<1> : vector<2 x [ 2 ] x i008>",
            "dense<1> : memref<2xi8, strided<[2], offset: 3>,  1>",
            'dense<"a"> : tensor<2x!my.type<a -> b, ">">>',
            f"sparse<> : tensor<2xi1, {encoding('implicitVal = false, explicitVal = true')}>",
            f"sparse<> : tensor<2xi64, {encoding('explicitVal = 0x10')}>",
            f"sparse<> : tensor<2xf32, {encoding('explicitVal = 0.1 : f32, posWidth = 8')}>",
        ]
    )


def test_mlir_reads_the_forms_that_keep_entries(mlir_opt):
    texts = ["sparse<0, 8> : tensor<i32>", "sparse<[2, 2], [8, 9]> : tensor<5xi32>"]
    assert len(through_mlir(mlir_opt, [str(spt.parse_literal(text)) for text in texts])) == 2
