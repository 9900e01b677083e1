"""Comparisons, classes of numbers, logic, bits and extrema."""

import operator
from functools import partial, reduce

import torch

from .vocabulary import (
    COMPARAND,
    CONSTANT,
    INTEGERS,
    LIMIT,
    OPERAND,
    REALS,
    SETTING,
    Description,
    always,
    each_element,
    in_bool,
    on_integers,
)


def comparison(name, *other, **rest):
    pytorch, python = getattr(torch, name), getattr(operator, name)

    def exactly(x, y):
        if x.dtype != torch.uint64:
            return pytorch(x.long(), y.long() if isinstance(y, torch.Tensor) else y)
        if isinstance(y, torch.Tensor):
            return each_element(python, torch.bool, x, y)
        return each_element(lambda element: python(element, y), torch.bool, x)

    return Description(pytorch, other, reference=on_integers(exactly, pytorch), **rest)


def clamp(x, low, high):
    """Unlike PyTorch's, it lets the lower bound win."""
    x = x if high is None else x.clamp_max(high)
    return x if low is None else x.clamp_min(low)


def extremum(pytorch, *scalars, **rest):
    """Which of 0 and -0 wins depends, in PyTorch, on the place in the row."""
    return Description(pytorch, scalars, signed_zeros=False, **rest)


def extremum_of_list(pytorch):
    return extremum(lambda tensors, **out: reduce(partial(pytorch, **out), tensors), promotes=False)


BOUNDS = (1, -2.5, 0, -1, 7, 0.3, 2051, -(2**40), float("inf"), float("nan"))
NUMBERS = COMPARAND(*REALS, 1j, 2 + 0j)

DESCRIPTIONS = {
    "EqTensor": comparison("eq"),
    "EqScalar": comparison("eq", NUMBERS),
    "NeTensor": comparison("ne"),
    "NeScalar": comparison("ne", NUMBERS),
    "LtTensor": comparison("lt"),
    "LtScalar": comparison("lt", NUMBERS),
    "LeTensor": comparison("le"),
    "LeScalar": comparison("le", NUMBERS, exhaustive=True),
    "GtTensor": comparison("gt"),
    "GtScalar": comparison("gt", NUMBERS),
    "GeTensor": comparison("ge"),
    "GeScalar": comparison("ge", NUMBERS),
    "IsClose": Description(
        torch.isclose,
        [
            CONSTANT(0.5, 1e-5, 0.0, refused=(-1.0,)),
            CONSTANT(1e-8, 1.0, 0.0, refused=(-1.0,)),
            SETTING(False, True),
        ],
        floating=always,
    ),
    "Signbit": Description(
        torch.signbit, reference=on_integers(lambda x: x.double() < 0, torch.signbit)
    ),
    "IsFinite": Description(torch.isfinite),
    "IsInf": Description(torch.isinf),
    "IsPosInf": Description(torch.isposinf),
    "IsNegInf": Description(torch.isneginf),
    "LogicalAnd": Description(
        torch.logical_and, reference=lambda x, y: x.bool() & y.bool(), promotes=False
    ),
    "LogicalOr": Description(
        torch.logical_or, reference=lambda x, y: x.bool() | y.bool(), promotes=False
    ),
    "LogicalXor": Description(
        torch.logical_xor, reference=lambda x, y: x.bool() ^ y.bool(), promotes=False
    ),
    "LogicalNot": Description(torch.logical_not),
    "BitwiseAndTensor": Description(torch.bitwise_and),
    "BitwiseAndScalar": Description(torch.bitwise_and, [OPERAND(*INTEGERS)]),
    "BitwiseOrTensor": Description(torch.bitwise_or),
    "BitwiseOrScalar": Description(torch.bitwise_or, [OPERAND(*INTEGERS)]),
    "BitwiseXorTensor": Description(torch.bitwise_xor),
    "BitwiseXorScalar": Description(torch.bitwise_xor, [OPERAND(*INTEGERS)]),
    "BitwiseNot": Description(torch.bitwise_not),
    "LeftShift": Description(torch.bitwise_left_shift, refuses=in_bool),
    "LeftShifts": Description(
        torch.bitwise_left_shift,
        [COMPARAND(*INTEGERS, 7, 8, 31, 63, 64, 256)],
        # PyTorch would wrap the count to the tensor's dtype.
        reference=lambda x, count: x << (count if 0 <= count < 64 else 64),
        refuses=in_bool,
    ),
    "RightShift": Description(torch.bitwise_right_shift, refuses=in_bool),
    "Maximum": extremum(torch.maximum),
    "Minimum": extremum(torch.minimum),
    "MaxN": extremum_of_list(torch.maximum),
    "MinN": extremum_of_list(torch.minimum),
    "Clamp": extremum(torch.clamp, LIMIT(*BOUNDS), LIMIT(5, *BOUNDS), reference=clamp),
    "ClampTensor": extremum(torch.clamp, reference=clamp),
    "ClampMin": extremum(torch.clamp_min, LIMIT(*BOUNDS)),
    "ClampMinTensor": extremum(torch.clamp_min),
    "ClampMax": extremum(torch.clamp_max, LIMIT(*BOUNDS)),
    "ClampMaxTensor": extremum(torch.clamp_max),
}
