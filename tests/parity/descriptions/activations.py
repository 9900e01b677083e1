"""Activations."""

from functools import partial
from math import pi, sqrt

import torch
import torch.nn.functional as F

from .vocabulary import BOUND, CONSTANT, SETTING, VALUE, Description, function

aten = torch.ops.aten
activation = partial(function, ulps=4)

APPROXIMATIONS = ("none", "tanh")
SLOPES = (0.01, 2, 0, -0.5)
ALPHA = CONSTANT(1, 0.3, 2.5, -0.5)
SCALE = CONSTANT(1, 1.05, -2)
INPUT_SCALE = CONSTANT(1, 0.5, 2)
SWISH_BETA = CONSTANT(1.5, 1, 0.3, -2)
SOFTPLUS = (CONSTANT(1, 2, 0.5, -2), CONSTANT(20, 1, 50))
LAMBDAS = (0.5, 0, 1, 0.3)
SELU = (1.6732632423543772, 1.0507009873554805)


def normal_cdf(x):
    """PyTorch's 1 + erf cancels in the left tail."""
    return torch.erfc(-x / sqrt(2)) / 2


def gelu_exponent(x):
    """1 + tanh(u) cancels too, and equals 2 * sigmoid(2 * u)."""
    return sqrt(8 / pi) * (x + 0.044715 * x**3)


def gelu(x, approximate):
    return x * (torch.sigmoid(gelu_exponent(x)) if approximate else normal_cdf(x))


def swish(x, beta):
    return x * torch.sigmoid((1 if beta is None else beta) * x)


def prelu_shapes(shape):
    return [shape, shape[1:2] or (1,)]


def shrink(x, lambd, bias):
    return torch.where(x > lambd, x - bias, torch.where(x < -lambd, x + bias, 0))


DESCRIPTIONS = {
    "Relu": Description(lambda x, **out: torch.clamp_min(x, 0, **out), signed_zeros=False),
    "SquaredRelu": Description(lambda x: torch.relu(x).square(), fits=lambda shape: len(shape) > 0),
    "LeakyRelu": Description(aten.leaky_relu, [CONSTANT(*SLOPES)]),
    "Prelu": Description(lambda x, weight: torch.prelu(x, weight.flatten()), shapes=prelu_shapes),
    "Elu": activation(aten.elu, ALPHA, SCALE, INPUT_SCALE, signed_zeros=False),
    "Selu": activation(lambda x, **out: aten.elu(x, *SELU, **out), truncates=True),
    "Celu": activation(
        aten.celu,
        CONSTANT(*ALPHA.values, refused=(0,)),
        signed_zeros=False,
        # With a negative alpha the exponential may overflow first, as it does in PyTorch's f32.
        departs=lambda x, alpha: (
            (x < 0) & (x / alpha).exp().float().isinf() & aten.celu(x, alpha).float().isfinite()
        ),
    ),
    "Gelu": activation(partial(aten.gelu, approximate="tanh"), reference=lambda x: gelu(x, 1)),
    "GeluV2": activation(
        lambda x, form, **out: aten.gelu(x, approximate=APPROXIMATIONS[form], **out),
        SETTING(0, 1, refused=(-1, 2)),
        reference=gelu,
    ),
    "FastGelu": activation(lambda x: swish(x, 1.702)),
    "Silu": activation(aten.silu),
    "Swish": activation(swish, SWISH_BETA),
    "Mish": activation(aten.mish),
    "Sigmoid": activation(torch.sigmoid),
    "LogSigmoid": activation(F.logsigmoid),
    "LogSigmoidForward": activation(F.logsigmoid),
    "Softplus": activation(aten.softplus, *SOFTPLUS),
    "Hardsigmoid": activation(aten.hardsigmoid, truncates=True),
    "Hardswish": activation(aten.hardswish),
    "Hardtanh": Description(
        aten.hardtanh, [BOUND(0, -1, -2.5), BOUND(1, 6, 0.3, 2051)], signed_zeros=False
    ),
    "Hardshrink": Description(aten.hardshrink, [VALUE(*LAMBDAS, -1)]),
    "Softshrink": Description(
        aten.softshrink, [CONSTANT(*LAMBDAS, refused=(-0.5,))], signed_zeros=False
    ),
    "Shrink": Description(shrink, [VALUE(*LAMBDAS, refused=(-0.5,)), VALUE(1, 0, -2.5)]),
    "Threshold": Description(aten.threshold, [CONSTANT(1, 0, 2, 0.3), VALUE(7, 0, 0.3)]),
}
