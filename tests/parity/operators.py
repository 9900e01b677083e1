"""How each operator corresponds to PyTorch. A description also covers the Inplace twin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf, nan

import torch
from binding import Number


@dataclass(frozen=True)
class Operator:
    """Each function takes the inputs and scalars in the order of the aclnn call."""

    reference: Callable[..., torch.Tensor]
    # The values to try, by parameter. Operands are rounded to the promoted type; coefficients
    # are not. The tests of layouts use the first two.
    operands: dict[str, Sequence[Number]] = field(default_factory=dict)
    coefficients: dict[str, Sequence[Number]] = field(default_factory=dict)
    # Whether floating results must match bit for bit.
    exact: Callable[..., bool] = lambda *_: True
    # Otherwise, how far they may differ, in epsilons of the working type. 0 still compares with
    # PyTorch in the working type: f32 for f16 and bf16.
    error: Callable[..., torch.Tensor | float] = lambda *_: 0
    # Calls in which Foothill differs on purpose.
    departs: Callable[..., bool] = lambda *_: False


# Zero is a float: torch.sub negates alpha, and the integer 0 would lose the sign of the product.
COEFFICIENTS = [1, -3, -1, 0.0, True, 1.0, 0.1, 2.5, 0.5 - 1.25j]
OPERANDS = [2, 0.3, 0, 1, -1, 100, 2051, 2**24, 2**53, True, False]
OPERANDS += [0.0, -0.0, 0.5, -2.5, 1.0001, 1e-10, 1e5, -1e5, 1e300, inf, -inf, nan]


def has_unit_coefficient(*arguments: object) -> bool:
    return arguments[-1] in (1, -1)


def scaled_sum_error(x: torch.Tensor, y: torch.Tensor, alpha: Number) -> torch.Tensor:
    # Either side may fuse the product with the sum. Each rounds the sum once and the product up to
    # once, or twice if it is complex, by half an epsilon each time.
    return x.abs() + (3 if isinstance(alpha, complex) else 2) * (alpha * y).abs()


def wraps_in_pytorch(x: torch.Tensor, scalar: Number) -> bool:
    if x.is_floating_point() or x.dtype == torch.bool or not isinstance(scalar, int):
        return False
    return not torch.iinfo(x.dtype).min <= scalar <= torch.iinfo(x.dtype).max


OPERATORS = {
    "Add": Operator(
        lambda x, y, alpha: torch.add(x, y, alpha=alpha),
        coefficients={"alpha": COEFFICIENTS},
        exact=has_unit_coefficient,
        error=scaled_sum_error,
        # These two promote to c32, and in PyTorch to c64.
        departs=lambda x, y, _: {x.dtype, y.dtype} == {torch.bfloat16, torch.complex32},
    ),
    "Addcdiv": Operator(
        lambda x, y, z, value: torch.addcdiv(x, y, z, value=value),
        coefficients={"value": COEFFICIENTS},
        exact=has_unit_coefficient,
        # Foothill divides first and PyTorch multiplies first: three roundings on each side.
        error=lambda x, y, z, value: x.abs() + 3 * (value * y / z).abs(),
    ),
    "LeScalar": Operator(
        torch.le,
        operands={"other": OPERANDS},
        # Foothill never wraps an integer scalar, and u16 has no promoted type with a float.
        departs=lambda x, y: (
            wraps_in_pytorch(x, y) or (x.dtype == torch.uint16 and isinstance(y, float))
        ),
    ),
    "Sub": Operator(
        lambda x, y, alpha: torch.sub(x, y, alpha=alpha),
        coefficients={"alpha": COEFFICIENTS},
        exact=has_unit_coefficient,
        error=scaled_sum_error,
    ),
    "XLogYScalarOther": Operator(
        torch.xlogy,
        operands={"other": OPERANDS},
        # PyTorch rounds the logarithm to 16 bits before it multiplies.
        exact=lambda x, _: x.dtype not in (torch.float16, torch.bfloat16),
    ),
}
