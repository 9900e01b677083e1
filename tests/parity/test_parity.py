"""The comparisons with PyTorch that every operator goes through."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf, nan

import pytest
import torch
from binding import (
    PARAM_INVALID,
    SCALAR_DTYPE,
    AclError,
    Argument,
    Device,
    Number,
    listed_operators,
)
from operators import OPERATORS

LISTED = listed_operators()
WORKING_TYPE = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.complex32: torch.complex64,
}
# Several vectors of the narrowest dtype, and a remainder.
ROW = (151,)

Shape = tuple[int, ...]
Layout = Callable[[torch.Tensor], torch.Tensor]

pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf support is experimental")


# ---- Values


def components(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def random_values(dtype: torch.dtype, shape: Shape) -> torch.Tensor:
    """Floats of many magnitudes; integers of every width up to the whole range."""
    if dtype.is_floating_point or dtype.is_complex:
        wide = torch.complex128 if dtype.is_complex else torch.float64
        return (torch.randn(shape, dtype=wide) * 2.0 ** torch.randint(-4, 8, shape)).to(dtype)
    if dtype == torch.bool:
        return torch.randint(2, shape).bool()
    bits = torch.randint(-(2**63), 2**63 - 1, shape)
    bits >>= torch.randint(64 - 8 * dtype.itemsize, 64, shape)
    # PyTorch would round these twice on their way to bf16.
    return bits.where(bits.bfloat16() == convert(bits, torch.bfloat16), 0).to(dtype)


@cache
def special_values(dtype: torch.dtype, extremes: bool) -> torch.Tensor:
    if dtype.is_complex:
        # PyTorch multiplies even by 1, which spreads infinities and loses negative zeros.
        return torch.tensor([0, 1, -1 + 0j, 1j, 2 - 3j]).to(dtype)
    if dtype.is_floating_point:
        values = [0.0, -0.0, 1, -1, 0.3, 2, -2.5, 2052, inf, -inf, nan]
        if extremes:
            info = torch.finfo(dtype)
            values += [info.max, info.min, info.tiny, info.tiny * info.eps, -info.tiny / 2]
        return torch.tensor(values, dtype=torch.float64).to(dtype)
    if dtype == torch.bool:
        return torch.tensor([False, True])
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    integers = [low, high, -1, 0, 1, 2, 100, 2049, 2**24 + 1, 2**53, 2**53 + 1]
    return torch.tensor([value for value in integers if low <= value <= high], dtype=dtype)


# ---- Layouts: each gives a view with the shape of its argument


def dense(tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def transposed(tensor: torch.Tensor) -> torch.Tensor:
    reverse = list(reversed(range(tensor.dim())))
    return tensor.permute(reverse).contiguous().permute(reverse)


def sliced(step: int) -> Layout:
    def layout(tensor: torch.Tensor) -> torch.Tensor:
        padded = random_values(tensor.dtype, tuple(step * extent + 2 for extent in tensor.shape))
        return padded[(slice(1, -1, step),) * tensor.dim()].copy_(tensor)

    return layout


def expanded(tensor: torch.Tensor) -> torch.Tensor:
    return tensor[..., :1].expand(tensor.shape)


OUTPUT_LAYOUTS = [dense, transposed, sliced(1), sliced(2)]
INPUT_LAYOUTS = [*OUTPUT_LAYOUTS, expanded]


# ---- Judging


def storage_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())


def bytes_outside(view: torch.Tensor) -> torch.Tensor:
    copy = storage_bytes(view).clone()
    size = view.element_size()
    strides = [stride * size for stride in view.stride()]
    copy.as_strided([*view.shape, size], [*strides, 1], view.storage_offset() * size).zero_()
    return copy


def convert(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Like Tensor.to, except that it rounds to 16 bits once, where PyTorch rounds via f32."""
    if dtype not in WORKING_TYPE:
        return tensor.to(dtype)
    single = tensor.to(torch.complex64 if tensor.is_complex() else torch.float32, copy=True)
    exact, rounded = components(tensor).double(), components(single)
    # Rounding to odd keeps an inexact value off the ties of the second rounding.
    inexact_and_even = (rounded != exact) & (rounded.view(torch.int32) % 2 == 0)
    neighbour = rounded.nextafter(torch.where(exact > rounded, inf, -inf))
    rounded.copy_(torch.where(inexact_and_even, neighbour, rounded))
    return single.to(dtype)


def identical(actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    if not actual.is_floating_point():
        if actual.dtype == torch.bool:
            actual, expected = actual.view(torch.uint8), expected.view(torch.uint8)
        return actual == expected
    same = (actual == expected) & (actual.signbit() == expected.signbit())
    return same | (actual.isnan() & expected.isnan())


@dataclass
class Expectation:
    result: torch.Tensor
    # The ends of the permitted interval, if there is one, rounded to the promoted type.
    limits: tuple[torch.Tensor, torch.Tensor] | None = None

    def met_by(self, output: torch.Tensor) -> torch.Tensor:
        actual = components(output)
        met = identical(actual, components(convert(self.result, output.dtype)))
        if self.limits is not None:
            # Rounding is monotonic, so a narrower output needs no allowance of its own.
            low, high = (components(convert(limit, output.dtype)) for limit in self.limits)
            met |= (low < high) & (low <= actual) & (actual <= high)
        return met


class Comparison:
    """Runs one aclnn operator beside its reference."""

    def __init__(self, device: Device, name: str) -> None:
        self.device = device
        self.name = name
        self.in_place = name.startswith("aclnnInplace")
        self.operator = OPERATORS[description_name(name)]
        self.parameters = dict(LISTED[name])
        self.output_dtypes = (
            self.parameters["selfRef"] if self.in_place else self.parameters.pop("out")
        )
        scalars = self.operator.operands | self.operator.coefficients
        self.scalars = {
            key: [value for value in values if SCALAR_DTYPE[type(value)] in self.parameters[key]]
            for key, values in scalars.items()
        }
        self.inputs = [key for key in self.parameters if key not in scalars]
        self.calls = 0

    def all_dtypes(self) -> Iterable[tuple[torch.dtype, ...]]:
        return itertools.product(*(self.parameters[key] for key in self.inputs))

    def uniform_dtypes(self) -> list[tuple[torch.dtype, ...]]:
        return [dtypes for dtypes in self.all_dtypes() if len(set(dtypes)) == 1]

    def some_dtypes(self) -> list[tuple[torch.dtype, ...]]:
        """Each dtype alone, and one mixture."""
        mixture = (torch.float32, *[torch.float16] * (len(self.inputs) - 1))
        return [
            dtypes for dtypes in self.all_dtypes() if len(set(dtypes)) == 1 or dtypes == mixture
        ]

    def all_scalars(self, limit: int | None = None) -> Iterable[tuple[Number, ...]]:
        return itertools.product(*(values[:limit] for values in self.scalars.values()))

    def arguments(
        self, tensors: Sequence[torch.Tensor], scalars: Sequence[Number]
    ) -> list[Argument]:
        by_name: dict[str, Argument] = dict(zip(self.inputs, tensors, strict=True))
        by_name.update(zip(self.scalars, scalars, strict=True))
        return [by_name[key] for key in self.parameters]

    def expect(
        self, tensors: Sequence[torch.Tensor], scalars: Sequence[Number]
    ) -> Expectation | None:
        """None if PyTorch refuses the call or Foothill departs from it."""
        # Broadcast first: Foothill promotes a 0-d tensor like any other.
        broadcast = torch.broadcast_tensors(*tensors)  # type: ignore[no-untyped-call]
        arguments = self.arguments(broadcast, scalars)
        if self.operator.departs(*arguments):
            return None
        try:
            result = self.operator.reference(*arguments)
        except RuntimeError:
            return None
        if self.operator.exact(*arguments) or not components(result).is_floating_point():
            return Expectation(result)

        # PyTorch rounds coefficients and intermediate values to 16 bits; Foothill keeps f32.
        promoted = result.dtype
        working = WORKING_TYPE.get(promoted, promoted)
        for index, (key, argument) in enumerate(zip(self.parameters, arguments, strict=True)):
            if isinstance(argument, torch.Tensor):
                arguments[index] = argument.to(promoted).to(working)
            elif key in self.operator.operands:
                operand = torch.tensor(argument, dtype=SCALAR_DTYPE[type(argument)])
                arguments[index] = convert(operand, promoted).item()
        result = self.operator.reference(*arguments)
        error = torch.as_tensor(self.operator.error(*arguments)) * torch.finfo(working).eps
        error = error.nan_to_num(nan=0, posinf=0) * (1 + 1j if promoted.is_complex else 1)
        low, high = (result - error).to(promoted), (result + error).to(promoted)
        return Expectation(result.to(promoted), (low, high))

    def check(
        self,
        tensors: Sequence[torch.Tensor],
        scalars: Sequence[Number],
        output_dtypes: Sequence[torch.dtype] = (),
        output_layout: Layout = dense,
    ) -> None:
        """Compares one call for each output dtype; by default, for that of PyTorch's result."""
        expected = self.expect(tensors, scalars)
        if expected is None:
            return
        if self.in_place:
            outputs = [tensors[0]] if tensors[0].shape == expected.result.shape else []
        else:
            outputs = [
                output_layout(random_values(dtype, expected.result.shape))
                for dtype in output_dtypes or [expected.result.dtype]
            ]
        for output in outputs:
            arguments = self.arguments(tensors, scalars) + ([] if self.in_place else [output])
            if torch.can_cast(expected.result.dtype, output.dtype):
                self.compare(arguments, output, expected)
            else:
                with pytest.raises(AclError, match="can't be cast to the desired") as refusal:
                    self.device.run(self.name, arguments)
                assert refusal.value.status == PARAM_INVALID

    def compare(
        self, arguments: list[Argument], output: torch.Tensor, expected: Expectation
    ) -> None:
        def untouchable() -> list[torch.Tensor]:
            tensors = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
            return [bytes_outside(t) if t is output else storage_bytes(t).clone() for t in tensors]

        def call() -> str:
            return f"{self.name}({', '.join(map(describe, arguments))})"

        before = untouchable()
        try:
            self.device.run(self.name, arguments)
        except AclError as error:
            pytest.fail(f"{call()} is refused, but PyTorch accepts it: {error}")
        assert all(map(torch.equal, before, untouchable())), f"{call()} wrote outside its output"
        met = expected.met_by(output)
        if not met.all():
            where = tuple((~met).nonzero()[0].tolist()[: output.dim()])
            pytest.fail(
                f"{call()}: {int((~met).sum())} of {met.numel()} values differ. At {where} it "
                f"gives {output[where].item()}, and PyTorch {expected.result[where].item()}"
            )
        self.calls += 1


def describe(argument: Argument) -> str:
    if isinstance(argument, torch.Tensor):
        return f"{argument.dtype}{list(argument.shape)} strides {argument.stride()}"
    return repr(argument)


def description_name(name: str) -> str:
    return name.removeprefix("aclnn").removeprefix("Inplace")


# ---- Tests


@pytest.fixture(scope="module")
def device() -> Iterator[Device]:
    # Two OpenMP teams that spin on the same CPUs would slow each other down.
    torch.set_num_threads(1)
    opened = Device()
    yield opened
    opened.close()


@pytest.fixture(params=[name for name in LISTED if description_name(name) in OPERATORS])
def comparison(request: pytest.FixtureRequest, device: Device) -> Iterator[Comparison]:
    torch.manual_seed(0)
    started = Comparison(device, request.param)
    yield started
    request.node.user_properties.append(("calls compared", started.calls))
    assert started.calls > 0, "nothing was compared"


def test_descriptions_match_the_listed_operators() -> None:
    assert {description_name(name) for name in LISTED} == set(OPERATORS)


def test_input_dtypes_and_scalars(comparison: Comparison) -> None:
    for dtypes, scalars in itertools.product(comparison.all_dtypes(), comparison.all_scalars()):
        comparison.check([random_values(dtype, ROW) for dtype in dtypes], scalars)


def test_output_casts(comparison: Comparison) -> None:
    for dtypes, scalars in itertools.product(comparison.all_dtypes(), comparison.all_scalars(1)):
        tensors = [random_values(dtype, ROW) for dtype in dtypes]
        comparison.check(tensors, scalars, comparison.output_dtypes)


def test_special_values(comparison: Comparison) -> None:
    for dtypes, scalars in itertools.product(comparison.uniform_dtypes(), comparison.all_scalars()):
        # Whether an intermediate value overflows or underflows depends on the order of operations.
        samples = [special_values(dtype, False) for dtype in dtypes]
        extremes = comparison.operator.exact(*comparison.arguments(samples, scalars))
        grids = torch.meshgrid([special_values(dtype, extremes) for dtype in dtypes], indexing="ij")
        comparison.check([grid.flatten().clone() for grid in grids], scalars)


def check_shapes(comparison: Comparison, shapes: Sequence[Shape]) -> None:
    """Gives the inputs every arrangement of the shapes."""
    arrangements = itertools.product(shapes, repeat=len(comparison.inputs))
    for arrangement, dtypes in itertools.product(arrangements, comparison.some_dtypes()):
        for scalars in comparison.all_scalars(2):
            comparison.check(list(map(random_values, dtypes, arrangement)), scalars)


@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param([(5, 3, 37), (5, 1, 1), (37,)], id="rows and columns"),
        pytest.param([(70, 3), (70, 1), ()], id="short rows and 0-d"),
        pytest.param([(2, 1, 2, 1, 3, 1, 2, 5), (3, 1, 2, 1, 2, 1, 1)], id="rank 8"),
        pytest.param([(), (1,)], id="one element"),
        pytest.param([(3, 0, 2), (1, 2)], id="empty"),
    ],
)
def test_broadcasting(comparison: Comparison, shapes: Sequence[Shape]) -> None:
    check_shapes(comparison, shapes)


def test_views(comparison: Comparison) -> None:
    choices = [INPUT_LAYOUTS] * len(comparison.inputs)
    if comparison.in_place:
        choices[0] = OUTPUT_LAYOUTS
    for layouts, dtypes in itertools.product(itertools.product(*choices), comparison.some_dtypes()):
        for output_layout in [dense] if comparison.in_place else OUTPUT_LAYOUTS:
            tensors = [
                layout(random_values(dtype, (2, 9, 19)))
                for layout, dtype in zip(layouts, dtypes, strict=True)
            ]
            comparison.check(tensors, next(iter(comparison.all_scalars())), (), output_layout)


def test_enough_elements_for_threads(comparison: Comparison) -> None:
    # Even two bool tensors of this size are worth more than one thread.
    shape = (517, 389)
    for dtypes in comparison.some_dtypes():
        values = {dtype: random_values(dtype, shape) for dtype in dtypes}
        for scalars, layout in zip(comparison.all_scalars(2), itertools.cycle([dense, transposed])):
            tensors = [values[dtype].roll(index + 1) for index, dtype in enumerate(dtypes)]
            comparison.check([*tensors[:-1], layout(tensors[-1])], scalars)
