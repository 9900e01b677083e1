import pytest
import torch
from harness import Expect, check, refused, sample

NAME = "aclnnGroupedMatmulV3"
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
VECTOR_CORE_EXCEPTION = 507035


def arguments(x, weight, y, **changes):
    optional = dict.fromkeys(["bias", "scale", "offset", "scales", "offsets", "ends"])
    return x, weight, *(optional | {"split": 0, "axis": -1} | changes).values(), y


def products(xs, weights, biases):
    def product(x, weight, bias):
        wide, weight, bias = x.double(), weight.double(), 0 if bias is None else bias.double()
        return Expect(wide @ weight + bias, x.dtype, wide.abs() @ weight.abs() + abs(bias))

    return [product(*group) for group in zip(xs, weights, biases, strict=True)]


def joined(parts):
    values, scales = (torch.cat([getattr(p, name) for p in parts]) for name in ("value", "scale"))
    return [Expect(values, parts[0].dtype, scales)]


@pytest.mark.parametrize("dtype", FLOATS)
def test_separate_groups(device, dtype):
    xs = [sample(shape, dtype) for shape in [(3, 5), (2, 3, 4, 7), (0, 2), (2, 0), (70, 130)]]
    weights = [sample((x.shape[-1], n), dtype) for x, n in zip(xs, [4, 1, 3, 3, 90], strict=True)]
    biases = [sample(weight.shape[1:]) for weight in weights]
    check(device, NAME, *arguments(xs, weights, products(xs, weights, biases), bias=biases))
    check(device, NAME, *arguments(xs, weights, products(xs, weights, [None] * 5), bias=[]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_groups_of_rows(device, dtype):
    x, weight, bias = sample((9, 6), dtype), sample((3, 6, 5), dtype), sample((3, 5), dtype)
    xs, ends = list(x.split([4, 0, 5])), torch.tensor([4, 4, 9])
    y = joined(products(xs, weight, bias))
    for given in (
        arguments([x], [weight], y, bias=[bias], ends=ends, split=3, axis=0),
        arguments([x], list(weight), y, bias=list(bias), ends=ends, split=2, axis=0),
        arguments(xs, list(weight), y, bias=list(bias), ends=ends, split=2, axis=0),
        arguments(xs, list(weight), y, bias=list(bias), split=2, axis=0),
    ):
        check(device, NAME, *given)


def test_rows_after_the_last_group_stay(device):
    x, weight, before = sample((5, 4)), sample((2, 4, 3)), sample((5, 3))
    rest = Expect(before[3:].double(), scale=torch.zeros(2, 3))
    y = joined([*products([x[:1], x[1:3]], weight, [None] * 2), rest])
    y[0].before = before
    check(device, NAME, *arguments([x], [weight], y, ends=torch.tensor([1, 3]), split=3, axis=0))


@pytest.mark.parametrize("dtype", FLOATS[1:])
@pytest.mark.parametrize("has_offsets", [False, True])
def test_quantised_weights(device, dtype, has_offsets):
    x, weight = sample((7, 37), dtype), sample((2, 37, 9), torch.int8)
    scales, offsets = sample((2, 9), dtype), sample((2, 9), dtype) * has_offsets
    widened = (weight + offsets.double()[:, None]) * scales.double()[:, None]
    y = joined(products(x.split([1, 6]), widened, [None] * 2))
    settings = {"ends": torch.tensor([1, 7]), "split": 3, "axis": 0}
    lists = {"scales": [scales], "offsets": [offsets] if has_offsets else None}
    check(device, NAME, *arguments([x], [weight], y, **settings, **lists))


def test_grouped_matmul_refusals(device):
    x, weight, y = sample((4, 3)), sample((3, 2)), sample((4, 2))

    def refuse(says, xs=(x,), weights=(weight,), ys=(y,), **changes):
        refused(device, NAME, *arguments(list(xs), list(weights), list(ys), **changes), says=says)

    refuse("groupType is 2.* lacks", axis=2)
    refuse("splitItem is 4", split=4)
    refuse("scaleOptional is .* lacks", scale=[sample((2,), torch.int64)])
    refuse("x is .* each of the 2 groups", weights=[weight] * 2, split=3, axis=0)
    refuse("x is .* rank 2", xs=[sample((3,))])
    refuse("weight is .* 3 rows in group 0", weights=[sample((2, 2))])
    refuse("weight is .* matrices", weights=[sample((3,))])
    refuse("weight is .* dtype of x", weights=[weight.half()])
    refuse("antiquantScaleOptional is null", weights=[weight.char()])
    refuse(r"biasOptional is .* \[2\] at position 0", bias=[sample((3,))])
    refuse("y is .* list of 2", xs=[x] * 2, weights=[weight] * 2)
    refuse(r"y is .* \[8, 2\]", xs=[x] * 2, weights=[weight] * 2, split=2, axis=0)
    refuse(r"groupListOptional is .* \[1\]", ends=torch.tensor([2, 4]), split=3, axis=0)


@pytest.mark.parametrize(("ends", "place"), [([-1, 4], 0), ([3, 2], 1), ([2, 5], 1)])
def test_grouped_matmul_checks_its_group_list(device, ends, place):
    tensors = [sample((4, 3))], [sample((2, 3, 2))], [sample((4, 2))]
    given = arguments(*tensors, ends=torch.tensor(ends), split=3, axis=0)
    says = rf"groupListOptional\[{place}\] is {ends[place]}"
    refused(device, NAME, *given, says=says, status=VECTOR_CORE_EXCEPTION)
