"""The words in which an operator is described."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from math import inf, nan

import torch
from dtypes import is_integral

# Takes the inputs, scalars and attributes in the order of the C signature.
Formula = Callable[..., torch.Tensor]
Shape = tuple[int, ...]


class Role(Enum):
    """What becomes of a scalar or an attribute."""

    # These are promoted with the tensors.
    OPERAND = auto()  # Rounded or wrapped to the promoted type.
    LIMIT = auto()  # The same, but an integer saturates.
    COMPARAND = auto()  # The same, but an integer keeps its value.
    FACTOR = auto()  # Goes straight to the working type.
    # These are not.
    COEFFICIENT = (
        auto()
    )  # Goes straight to the working type, and is refused if of a higher category.
    CONSTANT = auto()  # The same, but is never refused.
    VALUE = auto()  # Cast to the promoted type.
    BOUND = auto()  # The same, but it saturates.
    SETTING = auto()  # Stays as it is.

    @property
    def promotes(self) -> bool:
        return self in (Role.OPERAND, Role.LIMIT, Role.COMPARAND, Role.FACTOR)

    def __call__(self, *values: object, refused: Sequence[object] = ()) -> "Choices":
        return Choices(self, values, refused)


OPERAND, LIMIT, COMPARAND, FACTOR, COEFFICIENT, CONSTANT, VALUE, BOUND, SETTING = Role


@dataclass(frozen=True)
class Choices:
    """The values to try for a scalar or an attribute. The first must suit every dtype."""

    role: Role
    values: Sequence[object]
    refused: Sequence[object]


@dataclass(frozen=True)
class Kind:
    """What phase one knows of a call."""

    promoted: torch.dtype
    inputs: Sequence[torch.dtype]
    scalars: Sequence[object]


Condition = Callable[[Kind], bool]


def always(_: Kind) -> bool:
    return True


def never(_: Kind) -> bool:
    return False


@dataclass(frozen=True)
class Excuse:
    """Measures the error in ULP of `size`, where that is larger than the result."""

    reason: str
    size: Formula


@dataclass(frozen=True)
class Description:
    """Also covers the Inplace twin. The parameters and their dtypes come from `foothill ops`."""

    # What a user of PyTorch would call. It takes `out=` if PyTorch has that form.
    pytorch: Formula
    # One for each scalar and attribute, in the order of the signature.
    scalars: Sequence[Choices] = ()
    _: KW_ONLY
    # Judges in its place, where PyTorch's formula cancels, traps or lacks a dtype.
    reference: Formula | None = None

    # The error that is allowed in f32, against the reference in f64. With 0, the result must have
    # the bits that the reference gives in the working type.
    ulps: float = 0
    # The same in c64, in ULP of the modulus.
    complex_ulps: float = 0
    exact_if: Condition = never
    excuse: Excuse | None = None
    # For f64 and c128 alone, where the reference is no more precise than the result.
    double_excuse: Excuse | None = None
    # Why `ulps` is above 4.
    reason: str = ""
    signed_zeros: bool = True
    # The elements in which PyTorch is no judge. test_defined.py has their values.
    departs: Formula | None = None
    # False if an intermediate value may overflow or underflow where the result does not.
    whole_range: bool = True
    # Whether complex infinities and NaNs follow Annex G of C99.
    annex_g: bool = False

    # Whether bool and integers are computed in f32, and may then go back into an integer output.
    floating: Condition = never
    truncates: bool = False
    # False hands the tensors to the reference as they are, and takes the dtype of its result.
    promotes: bool = True
    # The inputs that take no part in promotion.
    conditions: Sequence[str] = ()
    # A wider output gets a result that was never rounded to 16 bits.
    keeps_precision: bool = False
    # False refuses an output of any dtype but the result's.
    casts_output: bool = True
    refuses: Condition = never

    # Whether these shapes of the inputs are accepted, given that they broadcast.
    fits: Callable[..., bool] = lambda *_: True
    # For inputs that do not broadcast: their shapes, from the output's and the scalars.
    shapes: Callable[..., Sequence[Shape]] | None = None

    # Tries every combination of dtypes, scalars and layouts, rather than a sample.
    exhaustive: bool = False
    # The interval from which bench/sweep.py takes inputs.
    domain: tuple[float, float] = (-4, 4)


def function(pytorch: Formula, *scalars: Choices, ulps: float = 2, **rest: object) -> Description:
    """One that is rounded, and computes bool and integers in f32."""
    defaults = {"floating": always, "complex_ulps": 4}
    return Description(pytorch, scalars, ulps=ulps, **defaults | rest)


def equal_shapes(*shapes: Shape) -> bool:
    return len(set(shapes)) == 1


def in_bool(kind: Kind) -> bool:
    return kind.promoted == torch.bool


def on_integers(integral: Formula, otherwise: Formula) -> Formula:
    return lambda x, *rest: (integral if is_integral(x.dtype) else otherwise)(x, *rest)


def with_tensors(formula: Formula) -> Formula:
    """Makes a tensor of a scalar operand, and strides both.

    That keeps PyTorch from its shortcuts for scalars and from its vector code, which both depart
    from C99.
    """

    def strided(x: object, y: object) -> torch.Tensor:
        dtype = (x if isinstance(x, torch.Tensor) else y).dtype
        both = torch.broadcast_tensors(*(torch.as_tensor(v, dtype=dtype) for v in (x, y)))
        return formula(*torch.stack(both, -1).unbind(-1))

    return strided


def each_element(formula: Callable[..., object], dtype: torch.dtype, *tensors: torch.Tensor):
    """In Python's own numbers."""
    tensors = torch.broadcast_tensors(*tensors)
    results = list(map(formula, *(tensor.flatten().tolist() for tensor in tensors)))
    return torch.tensor(results, dtype=dtype).view(tensors[0].shape)


def by_component(formula: Formula) -> Formula:
    return lambda x: (
        torch.complex(formula(x.real), formula(x.imag)) if x.is_complex() else formula(x)
    )


POSITIVE, UNIT = (0.01, 8), (-1, 1)
INTEGERS = (2, 0, 1, -1, -7, 100, 2051, 2**24, 2**53, True, False)
REALS = (
    2,
    0.3,
    *INTEGERS[1:],
    0.0,
    -0.0,
    0.5,
    -2.5,
    1.0001,
    1e-10,
    1e5,
    -1e5,
    1e300,
    inf,
    -inf,
    nan,
)
