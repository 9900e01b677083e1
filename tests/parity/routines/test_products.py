from ctypes import byref, c_uint64, c_void_p

import pytest
import torch
from binding import PARAM_INVALID, PARAM_NULLPTR, Scalar, int64_array
from harness import Expect, as_is, check, check_once, refused, sample

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
FRACTAL_NZ, INT4 = 29, 29
# Few rows and many, the edges of tiles and panels, more than one block of each axis, and empties.
SIZES = [
    (1, 1, 1),
    (1, 576, 200),
    (2, 45, 7),
    (4, 64, 1000),
    (9, 100, 33),
    (10, 31, 17),
    (50, 7, 3),
    (37, 1600, 70),
    (1100, 8, 20),
    (13, 64, 1100),
    (1, 203, 4200),
    (19, 70, 50),
    (0, 4, 5),
    (3, 0, 5),
    (3, 4, 0),
]


def product(a, b, dtype, plus=0):
    a, b = a.double(), b.double()
    return Expect(a @ b + plus, dtype, scale=a.abs() @ b.abs() + abs(plus))


@pytest.mark.parametrize(
    "dtypes", [(F32, F32, F32), (F32, F16, F32), (F16, F16, F16), (BF16, BF16, BF16)]
)
@pytest.mark.parametrize("size", SIZES)
def test_mm(device, dtypes, size):
    m, k, n = size
    a, b = sample((m, k), dtypes[0]), sample((k, n), dtypes[1])
    check(device, "aclnnMm", a, b, product(a, b, dtypes[2]), 2)


@pytest.mark.parametrize("size", [(521, 40, 75), (12, 70, 1100), (12, 4131, 20), (300, 33, 12)])
def test_bf16_tiles_that_overlap_or_are_padded(device, size):
    m, k, n = size
    a, b, bias = sample((m, k), BF16), sample((k, n), BF16), sample((n,), BF16)
    check(device, "aclnnMm", a, b, product(a, b, F32), 0)
    check(device, "aclnnAddmm", bias, a, b, *scalars(1, 1), product(a, b, BF16, bias.double()), 0)


@pytest.mark.parametrize("dtype", [F32, BF16])
def test_a_sum_in_pieces(device, dtype):
    a, b = sample((2, 3, 70_001), dtype), sample((2, 70_001, 2), dtype)
    check(device, "aclnnBatchMatMul", a, b, product(a, b, F32), 0)


def test_a_very_deep_product_does_not_drift(device):
    a, b = torch.rand(2, 20_000_000), torch.rand(20_000_000, 2)
    exact = a.double() @ b.double()
    # Every term is positive, so this is a relative error of 1e-6.
    check_once(device, "aclnnMm", as_is(a), as_is(b), Expect(exact, F32, exact, ulps=8), 0)


@pytest.mark.parametrize("rows", [1, 3, 20])
def test_mm_with_a_converted_weight(device, rows):
    x, weight = sample((rows, 96)), sample((50, 96), F16)
    check(device, "aclnnTransMatmulWeight", Expect(weight, before=weight))
    check(
        device, "aclnnMm", x, as_is(weight.t(), format=FRACTAL_NZ), product(x, weight.t(), F32), 2
    )
    tiled = as_is(weight.t(), format=FRACTAL_NZ, storage=[4, 6, 16, 16])
    refused(device, "aclnnMm", x, tiled, sample((rows, 50)), 2, says="mat2 has format 29")


def test_mm_into_its_own_input_and_with_special_values(device):
    a = as_is(sample((40, 40)))
    expected = product(a, a, F32)
    expected.before = a
    check(device, "aclnnMm", a, a, expected, 0)
    for rows in (2, 20):
        x, y = torch.ones(rows, 33), torch.ones(33, 20)
        x[0, 32], y[0, 19] = torch.inf, torch.nan
        check(device, "aclnnMm", x, y, Expect(x @ y), 0)
        x[1, 0] = torch.nan
        check(device, "aclnnMm", x.bfloat16(), y.bfloat16(), Expect(x @ y), 0)


@pytest.mark.parametrize(
    "shapes", [((3, 5, 40), (3, 40, 7)), ((1, 1, 40), (4, 40, 30)), ((4, 12, 9), (1, 9, 30))]
)
def test_batch_matmul(device, shapes):
    a, b = sample(shapes[0]), sample(shapes[1], F16)
    check(device, "aclnnBatchMatMul", a, b, product(a, b, F32), 2)


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize(
    "shapes",
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 4, 5), (5,)),
        ((2, 1, 11, 5), (3, 5, 12)),
        ((2, 1, 2, 3, 1, 64), (2, 1, 2, 1, 64, 300)),
        ((0, 2, 3), (3, 4)),
    ],
)
def test_matmul(device, shapes, dtype):
    a, b = (sample(shape, dtype) for shape in shapes)
    check(device, "aclnnMatmul", a, b, product(a, b, dtype), 1)


@pytest.mark.parametrize("dtype", [F32, F16])
def test_mv(device, dtype):
    a, b = sample((700, 301), dtype), sample((301,), dtype)
    check(device, "aclnnMv", a, b, product(a, b, dtype), 1)


COEFFICIENTS = [(1, 1), (0.5, -2), (1.0, 0.25), (-3, 1), (0, 1.5), (2, 0), (0, 0)]


def scalars(*values):
    return [Scalar(value, torch.tensor(value).dtype) for value in values]


def scaled_product(addend, a, b, beta, alpha):
    return product(a.double() * alpha, b, addend.dtype, addend.double() * beta)


@pytest.mark.parametrize("dtype", [F32, F16, BF16])
@pytest.mark.parametrize(("beta", "alpha"), COEFFICIENTS)
@pytest.mark.parametrize(
    ("name", "in_place", "batch"),
    [("aclnnAddmm", "aclnnInplaceAddmm", ()), ("aclnnBaddbmm", "aclnnInplaceBaddbmm", (3,))],
)
def test_scaled_products(device, name, in_place, batch, beta, alpha, dtype):
    for m, k, n in [(2, 45, 7), (23, 30, 50), (3, 0, 5), (0, 4, 5)]:
        a, b = sample((*batch, m, k), dtype), sample((*batch, k, n), dtype)
        for shape in [(), (n,), (m, 1), (*batch, m, n)]:
            addend = sample(shape, dtype)
            expected = scaled_product(addend, a, b, beta, alpha)
            check(device, name, addend, a, b, *scalars(beta, alpha), expected, 0)
        expected.before = addend
        check(device, in_place, expected, a, b, *scalars(beta, alpha), 0)


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize(("beta", "alpha"), COEFFICIENTS)
@pytest.mark.parametrize("shape", [(), (1,), (70,)])
def test_addmv(device, shape, beta, alpha, dtype):
    addend, a, b = sample(shape, dtype), sample((70, 31), dtype), sample((31,), dtype)
    expected = scaled_product(addend, a, b, beta, alpha)
    check(device, "aclnnAddmv", addend, a, b, *scalars(alpha, beta), expected, 0)


def test_a_term_times_zero_is_not_read(device):
    a, nans = sample((4, 4)), torch.full((4, 4), torch.nan)
    check(device, "aclnnAddmm", nans, a, a, *scalars(0, 1), product(a, a, F32), 0)
    check(device, "aclnnAddmm", a, nans, a, *scalars(1, 0), Expect(a), 0)


def test_addmm_into_each_of_its_inputs(device):
    for place in range(3):
        inputs = [as_is(sample((20, 20))) for _ in range(3)]
        expected = scaled_product(*inputs, 0.5, 2)
        expected.before = inputs[place]
        check(device, "aclnnAddmm", *inputs, *scalars(0.5, 2), expected, 0)


def test_scaled_product_refusals(device):
    a, out, ones = sample((2, 3)), sample((2, 2)), scalars(1, 1)
    refused(device, "aclnnAddmm", a, a, a.t(), *ones, out, 0, says="self .*broadcast")
    refused(device, "aclnnAddmm", out[None], a, a.t(), *ones, out, 0, says="self")
    refused(device, "aclnnInplaceAddmm", out[0], a, a.t(), *ones, 0, says=r"selfRef .* \[2, 2\]")
    refused(device, "aclnnBaddbmm", out, a, a.t(), *ones, out, 0, says="batch1 .* rank 3")
    refused(device, "aclnnAddmv", out[0], a, a[:, 0], *ones, out[1], 0, says="vec .* of 3 rows")


def test_product_refusals(device):
    a = sample((2, 3))
    refused(device, "aclnnMm", a, a, sample((2, 3)), 0, says="mat2 is .* of 3 rows")
    refused(device, "aclnnMm", a, a.t(), sample((2, 3)), 0, says=r"out is .* \[2, 2\]")
    refused(device, "aclnnMm", a, a.t(), sample((2, 2)), 4, says="cubeMathType is 4")
    refused(device, "aclnnMm", a[0], a.t(), sample((2,)), 0, says="self is .* rank 2")
    refused(device, "aclnnMatmul", sample((2, 1, 3)), sample((3, 3, 1)), a, 0, says="broadcast")
    refused(device, "aclnnMv", a, sample((3,), F16), sample((2,)), 0, says="dtype of self")


def test_weight_size(device):
    def size(shape, dtype):
        array = c_void_p(device.meta.aclCreateIntArray(int64_array(shape), c_uint64(len(shape))))
        result = c_uint64()
        status = device.operators.aclnnCalculateMatmulWeightSizeV2(array, dtype, byref(result))
        device.meta.aclDestroyIntArray(array)
        return status or result.value

    assert [size((17, 33), 1), size((17, 33), 2), size((3, 16, 32), 2)] == [32 * 48, 32 * 64, 1536]
    assert {size((4,), 1), size((4, -1), 1), size((2**40, 2**40), 1), size((4, 4), 3)} == {
        PARAM_INVALID
    }
    assert (
        device.operators.aclnnCalculateMatmulWeightSizeV2(None, 1, byref(c_uint64()))
        == PARAM_NULLPTR
    )


def nibbles(values):
    flat = torch.nn.functional.pad(values.flatten(), (0, values.numel() % 2)) & 15
    return (flat[0::2] | flat[1::2] << 4).view(torch.uint8)


def quantised(device, x, weight, values, scale, group, offset=None, bias=None):
    def spread(t):
        t = t.double().reshape(-1, t.shape[-1])
        return t.repeat_interleave(group, 0)[: len(values)] if group else t

    exact = (values + (0 if offset is None else spread(offset))) * spread(scale)
    y = product(x, exact, x.dtype, 0 if bias is None else bias.double())
    check(
        device,
        "aclnnWeightQuantBatchMatmulV2",
        x,
        weight,
        scale,
        offset,
        None,
        None,
        bias,
        group,
        y,
    )


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize(
    "size", [(1, 32, 1), (1, 576, 301), (5, 96, 10), (20, 1568, 37), (2, 4096, 50)]
)
def test_quantised_as_ggml_stores_it(device, bits, size):
    m, k, n = size
    rows = torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), (n, k), dtype=torch.int8)
    weight = (
        as_is(rows.t())
        if bits == 8
        else as_is(nibbles(rows), dtype=INT4, shape=(k, n), strides=(1, k))
    )
    scale = as_is((sample((n, k // 32)) / 64).half().t())
    quantised(device, sample((m, k), F16), weight, rows.t(), scale, 32)


@pytest.mark.parametrize("dtype", [F16, BF16])
@pytest.mark.parametrize("rows", [1, 12])
def test_quantised_in_other_forms(device, dtype, rows):
    x, values = sample((rows, 128), dtype), torch.randint(-8, 8, (128, 24), dtype=torch.int8)
    for shape, group in [((1,), 0), ((24,), 0), ((1, 24), 0), ((2, 24), 64), ((3, 24), 50)]:
        scale, offset = sample(shape, dtype), sample(shape, dtype)
        quantised(device, x, values, values, scale, group)
        quantised(device, x, values, values, scale, group, offset, sample((24,)))
    scale = sample((24,), dtype)
    quantised(device, x, as_is(nibbles(values).view(torch.int32).view(128, 3)), values, scale, 0)
    quantised(
        device, x, as_is(nibbles(values.t()).view(torch.int32).view(24, 16).t()), values, scale, 0
    )
    shifted = nibbles(torch.cat([values[0, :1], values.t().flatten()]))
    odd = as_is(shifted, dtype=INT4, shape=(128, 24), strides=(1, 128), offset=1)
    quantised(device, x, odd, values, scale, 0)


def test_quantised_refusals(device):
    name, x, weight = (
        "aclnnWeightQuantBatchMatmulV2",
        sample((2, 64), F16),
        sample((64, 3), torch.int8),
    )
    scale, y = sample((2, 3), F16), sample((2, 3), F16)
    refused(
        device,
        name,
        x,
        weight,
        scale,
        None,
        y,
        None,
        None,
        32,
        y,
        says="quantScaleOptional .* lacks",
    )
    refused(
        device,
        name,
        x,
        weight,
        scale,
        None,
        None,
        None,
        None,
        16,
        y,
        says=r"antiquantScale .* \[4, 3\]",
    )
    refused(
        device,
        name,
        x,
        weight,
        scale,
        None,
        None,
        None,
        None,
        -1,
        y,
        says="antiquantGroupSize is -1",
    )
    refused(device, name, x, weight[1:], scale, None, None, None, None, 32, y, says="of 64 rows")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int32, torch.bool])
@pytest.mark.parametrize("sizes", [(3, 5), (0, 4), (300, 700)])
def test_ger(device, dtype, sizes):
    a, b = (sample((size,), dtype) for size in sizes)
    check(device, "aclnnGer", a, b, Expect(torch.outer(a, b)))


def test_ger_refusals(device):
    a = sample((3,))
    refused(device, "aclnnGer", a, a, sample((3, 2)), says=r"out is DT_FLOAT \[3, 2\].*\[3, 3\]")
    refused(device, "aclnnGer", a, a, sample((3, 3), torch.int32), says="can't be cast")


def test_an_output_may_be_wider_than_the_factors_but_not_narrower(device):
    x = sample((3, 3), torch.int8).half()
    check(device, "aclnnMm", x, x, Expect(x.float() @ x.float()), 0)
    refused(device, "aclnnMm", x.float(), x.float(), x, 0, says="out is DT_FLOAT16 .* or wider")


@pytest.mark.parametrize("size", [(1, 1), (70, 31), (3, 70_001), (1500, 130), (4, 0)])
def test_addmv_in_f64(device, size):
    addend, a, b = (sample(shape, torch.float64) for shape in (size[:1], size, size[1:]))
    expected = scaled_product(addend, a, b, 0.5, -2)
    check(device, "aclnnAddmv", addend, a, b, *scalars(-2, 0.5), expected, 0)


def test_addmv_of_integers_is_exact_and_truncates_its_coefficients(device):
    x, mat, vec = torch.tensor([1]), torch.tensor([[2**40 + 1, 1]]), torch.tensor([2**20, 3])
    alpha, beta = (Scalar(value, torch.float64) for value in (2.9, -1.5))
    out = Expect(torch.addmv(x, mat, vec, alpha=2.9, beta=-1.5))
    check(device, "aclnnAddmv", x, mat, vec, alpha, beta, out, 0)
