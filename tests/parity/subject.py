"""Makes calls of one exported operator, and checks what they do."""

import ctypes
import itertools
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeVar

import torch
from binding import (
    PARAM_INVALID,
    SCALAR,
    TENSOR,
    TENSOR_LIST,
    AclError,
    Argument,
    Device,
    Parameter,
    Scalar,
    exported_operators,
    tensors_among,
)
from descriptions import DESCRIPTIONS, description_name
from dtypes import SCALAR_DTYPE, convert
from expectation import Expectation, Model, Refusal, plain
from values import Layout, Shape, dense, random_values

T = TypeVar("T")
Dtypes = tuple[torch.dtype, ...]

# Several vectors of the narrowest dtype, and a remainder. Prelu and Scale need the second axis.
ROW = (1, 151)
LIST_MEMBERS = 3


@dataclass
class Case:
    arguments: list[Argument]
    output: torch.Tensor
    expected: Expectation | Refusal

    @property
    def accepted(self) -> bool:
        return isinstance(self.expected, Expectation)


def storage_bytes(tensor: torch.Tensor) -> bytes:
    storage = tensor.untyped_storage()
    return ctypes.string_at(storage.data_ptr(), storage.nbytes())


def bytes_outside(view: torch.Tensor) -> bytes:
    if view.nbytes == view.untyped_storage().nbytes():
        return b""
    copy = torch.empty(0, dtype=torch.uint8).set_(view.untyped_storage()).clone()
    size = view.element_size()
    strides = [stride * size for stride in view.stride()]
    copy.as_strided([*view.shape, size], [*strides, 1], view.storage_offset() * size).zero_()
    return storage_bytes(copy)


def describe(argument: Argument) -> str:
    if isinstance(argument, torch.Tensor):
        return f"{argument.dtype}{list(argument.shape)} strides {argument.stride()}"
    if isinstance(argument, list):
        return f"[{', '.join(map(describe, argument))}]"
    if isinstance(argument, Scalar):
        return f"{argument.dtype} {argument.value}"
    return repr(argument)


def as_arguments(parameter: Parameter, values: Iterable[object]) -> list[Argument]:
    """A scalar gets the dtype that torch_npu would give it, or else the last that holds it."""
    if parameter.type != SCALAR:
        return list(values)
    arguments = []
    for value in values:
        usual = SCALAR_DTYPE[type(value)]
        dtypes = [dtype for dtype in parameter.dtypes if torch.can_cast(usual, dtype)]
        if dtypes:
            dtype = usual if usual in dtypes else dtypes[-1]
            arguments.append(Scalar(convert(Scalar(value, usual).tensor, dtype).item(), dtype))
    return arguments


class Subject:
    def __init__(self, device: Device, name: str) -> None:
        self.device = device
        self.name = name
        self.description = DESCRIPTIONS[description_name(name)]
        self.parameters = exported_operators()[name]
        used = [p for p in self.parameters if not p.unused]
        self.output = next(p for p in used if p.written)
        self.in_place = self.output.read
        # What the description's formulas take.
        self.taken = [p for p in used if p.read or not p.written]
        self.has_list = self.taken[0].type == TENSOR_LIST
        self.inputs = [p for p in self.taken if p.type in (TENSOR, TENSOR_LIST)]
        self.scalars = [p for p in self.taken if p not in self.inputs]
        if self.has_list:
            self.inputs *= LIST_MEMBERS
        self.choices = [
            as_arguments(parameter, choices.values)
            for parameter, choices in zip(self.scalars, self.description.scalars, strict=True)
        ]
        self.usual_scalars = tuple(values[0] for values in self.choices)
        self.random = random.Random(name)
        self.calls = 0

    # ---- Choosing calls

    def sample(self, candidates: Iterable[T], count: int) -> list[T]:
        candidates = list(candidates)
        if self.description.exhaustive or len(candidates) <= count:
            return candidates
        return self.random.sample(candidates, count)

    def all_scalars(self, limit: int | None = None) -> list[tuple[Argument, ...]]:
        return list(itertools.product(*(values[:limit] for values in self.choices)))

    def all_dtypes(self) -> list[Dtypes]:
        tied = [i for i, p in enumerate(self.inputs) if p.like_first or self.has_list]
        combinations = itertools.product(*(p.dtypes for p in self.inputs))
        return [dtypes for dtypes in combinations if all(dtypes[i] == dtypes[0] for i in tied)]

    def dtypes_near(self, dtype: torch.dtype) -> Dtypes:
        """Gives it to each input that takes it."""
        return tuple(dtype if dtype in p.dtypes else p.dtypes[0] for p in self.inputs)

    def uniform_dtypes(self) -> list[Dtypes]:
        main = next(p for p in self.inputs if p.name not in self.description.conditions)
        return [self.dtypes_near(dtype) for dtype in main.dtypes]

    def some_dtypes(self) -> list[Dtypes]:
        """Each dtype alone, and one mixture."""
        mixture = (torch.float32, *[torch.float16] * (len(self.inputs) - 1))
        uniform = self.uniform_dtypes()
        return uniform + [d for d in self.all_dtypes() if d == mixture and d not in uniform]

    def usual_dtypes(self) -> Dtypes:
        """f32, or else the first that is accepted."""
        candidates = [self.dtypes_near(torch.float32), *self.uniform_dtypes()]
        return next(d for d in candidates if self.random_case(d).accepted)

    def input_shapes(self, shape: Shape, scalars: Sequence[Argument]) -> Sequence[Shape]:
        if self.description.shapes is None:
            return [shape] * len(self.inputs)
        return self.description.shapes(shape, *map(plain, scalars))

    def random_inputs(
        self, dtypes: Dtypes, scalars: Sequence[Argument], shape: Shape = ROW
    ) -> list[torch.Tensor]:
        return list(map(random_values, dtypes, self.input_shapes(shape, scalars)))

    def random_case(
        self,
        dtypes: Dtypes,
        scalars: Sequence[Argument] | None = None,
        output: torch.dtype | None = None,
    ) -> Case:
        scalars = self.usual_scalars if scalars is None else scalars
        return self.case(self.random_inputs(dtypes, scalars), scalars, output)

    def row_case(self, rows: Sequence[torch.Tensor], scalars: Sequence[Argument]) -> Case:
        """From one row of values for each input."""
        shapes = self.input_shapes((1, len(rows[0])), scalars)
        tensors = [row[: prod(shape)].view(shape) for row, shape in zip(rows, shapes, strict=True)]
        return self.case(tensors, scalars)

    def model(
        self,
        tensors: Sequence[torch.Tensor | None],
        scalars: Sequence[Argument],
        output: torch.dtype | None = None,
    ) -> Model:
        given = self._by_parameter(tensors, scalars)
        return Model(self.description, self.taken, [given[p] for p in self.taken], output)

    def case(
        self,
        tensors: Sequence[torch.Tensor | None],
        scalars: Sequence[Argument],
        output_dtype: torch.dtype | None = None,
        output_layout: Layout = dense,
    ) -> Case:
        """By default, the output has the dtype of the result."""
        first = tensors[0]
        if self.in_place or self.output.like_first:
            output_dtype = first.dtype
        shapes = [tensor.shape for tensor in tensors if tensor is not None]
        shape = first.shape if self.description.shapes else broadcast(shapes)
        expected: Expectation | Refusal
        try:
            if not self.description.fits(*shapes) or (self.in_place and shape != first.shape):
                raise Refusal("")
            model = self.model(tensors, scalars, output_dtype)
            expected = model.expectation()
            output_dtype = output_dtype or self._nearest_output(expected.result.dtype)
            model.check_cast(expected.result.dtype, output_dtype)
        except Refusal as refusal:
            expected = refusal
            output_dtype = output_dtype or self.output.dtypes[-1]
        output = first if self.in_place else output_layout(random_values(output_dtype, shape))
        return Case(self.arguments(tensors, scalars, output), output, expected)

    def arguments(
        self,
        tensors: Sequence[torch.Tensor | None],
        scalars: Sequence[Argument],
        output: torch.Tensor,
    ) -> list[Argument]:
        given = self._by_parameter(tensors, scalars) | {self.output: output}
        unused = torch.empty(0, dtype=tensors[0].dtype)
        return [given.get(parameter, unused) for parameter in self.parameters]

    def _nearest_output(self, result: torch.dtype) -> torch.dtype:
        return result if result in self.output.dtypes else self.output.dtypes[-1]

    def _by_parameter(
        self, tensors: Sequence[torch.Tensor | None], scalars: Sequence[Argument]
    ) -> dict[Parameter, Argument]:
        inputs = [list(tensors)] if self.has_list else tensors
        return dict(zip(self.inputs, inputs, strict=False)) | dict(
            zip(self.scalars, scalars, strict=True)
        )

    # ---- Checking them

    def check(self, case: Case) -> None:
        if not case.accepted:
            self.check_refusal(case.arguments, PARAM_INVALID, str(case.expected))
            return
        output = self.run(case)
        met = case.expected.met_by(output)
        assert met.all(), self._difference(case, output, met)
        self.calls += 1

    def check_on_each_instruction_set(self, cases: Iterable[Case]) -> None:
        cases = list(cases)
        for _ in self.device.each_instruction_set():
            for case in cases:
                self.check(case)

    def check_refusal(self, arguments: Sequence[Argument], status: int, pattern: str) -> None:
        try:
            self.device.run(self.name, arguments)
        except AclError as error:
            as_expected = error.status == status and re.search(pattern, error.message)
            assert as_expected, f"{self._call(arguments)} gives {error}, not {status}: {pattern}"
        else:
            raise AssertionError(f"{self._call(arguments)} is accepted")
        self.calls += 1

    def run(self, case: Case) -> torch.Tensor:
        """Returns the output, once it has seen that no other byte changed."""
        try:
            results = self.device.run(self.name, case.arguments)
        except AclError as error:
            raise AssertionError(f"{self._call(case.arguments)} is refused: {error}") from None
        for before, after in zip(tensors_among(case.arguments), results, strict=True):
            kept = bytes_outside if before is case.output else storage_bytes
            if before is case.output:
                output = after
            untouched = kept(before) == kept(after)
            assert untouched, f"{self._call(case.arguments)} wrote outside its output"
        return output

    def _call(self, arguments: Sequence[Argument]) -> str:
        listed = ", ".join(map(describe, arguments))
        return f"{self.name}({listed}) on {self.device.instruction_set}"

    def _difference(self, case: Case, output: torch.Tensor, met: torch.Tensor) -> str:
        expected = case.expected
        lines = [f"{self._call(case.arguments)}: {int((~met).sum())} of {met.numel()} differ"]
        inputs = [t for t in tensors_among(case.arguments) if self.in_place or t is not case.output]
        inputs = [t for t in inputs if t.numel() and not self.description.shapes] or inputs[:1]
        wanted = expected.result if expected.precise is None else expected.precise
        measurable = expected.precise is not None and output.dtype == expected.result.dtype
        errors = expected.errors(output) if measurable else None
        for where in map(tuple, (~met).nonzero()[:6].tolist()):
            values = [tensor.expand(output.shape)[where].item() for tensor in inputs]
            line = f"  {values} gives {output[where].item()}, not {wanted[where].item()}"
            lines.append(line if errors is None else f"{line} ({errors[where]:.2f} ULP)")
        if errors is not None:
            lines.append(f"  The largest finite error is {errors.max():.2f} ULP")
        return "\n".join(lines)


def broadcast(shapes: Sequence[Shape]) -> Shape:
    extents = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(reversed([max(axis) if min(axis) else 0 for axis in extents]))
