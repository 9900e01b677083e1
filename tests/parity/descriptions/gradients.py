"""The gradients of activations. The sign of a zero gradient means nothing."""

from functools import partial
from math import pi, sqrt

import torch

from .activations import (
    ALPHA,
    APPROXIMATIONS,
    INPUT_SCALE,
    LAMBDAS,
    SCALE,
    SELU,
    SLOPES,
    SOFTPLUS,
    SWISH_BETA,
    aten,
    gelu_exponent,
    normal_cdf,
)
from .functions import EPSILONS
from .vocabulary import CONSTANT, SETTING, VALUE, Description, Excuse, equal_shapes, function

SMALLEST_NORMAL = torch.finfo(torch.float32).tiny
UNDERFLOWS = "The derivative may be subnormal before it multiplies the gradient"
CANCELS = "The derivative's two terms cancel near its root"


def backward(operator, **settings):
    """Gives `out=` the name that these operators have for it."""

    def pytorch(*arguments, out=None):
        return operator(*arguments, **settings, **({} if out is None else {"grad_input": out}))

    return pytorch


def selection(pytorch, *scalars, **rest):
    return Description(pytorch, scalars, signed_zeros=False, **rest)


def gradient(pytorch, *scalars, **rest):
    underflow = Excuse(UNDERFLOWS, lambda grad, *_: grad.abs() * SMALLEST_NORMAL)
    return function(pytorch, *scalars, ulps=4, signed_zeros=False, **{"excuse": underflow} | rest)


def two_terms(terms, pytorch, *scalars, **rest):
    """A gradient whose derivative is the sum of `terms`."""

    def reference(grad, *arguments):
        return grad * sum(terms(*arguments))

    def size(grad, *arguments):
        return grad.abs() * (sum(map(abs, terms(*arguments))) + SMALLEST_NORMAL)

    def magnified(grad, *arguments):
        return size(grad, *arguments) * terms(*arguments)[0].abs().log().abs()

    excuses = {
        "excuse": Excuse(CANCELS, size),
        "double_excuse": Excuse("The tail magnifies the rounding of the exponent", magnified),
    }
    return gradient(pytorch, *scalars, reference=reference, **excuses | rest)


def gated_terms(x, exponent, slope):
    """Of x * sigmoid(exponent). PyTorch's 1 - sigmoid cancels."""
    gate = torch.sigmoid(exponent)
    return gate, x * slope * gate * torch.sigmoid(-exponent)


def swish_terms(x, beta=None):
    beta = 1 if beta is None else beta
    return gated_terms(x, beta * x, beta)


def swish_backward(grad, x, beta):
    gate = torch.sigmoid(beta * x)
    return grad * gate * (1 + beta * x * (1 - gate))


def gelu_terms(x, approximate="none"):
    if approximate == "tanh":
        return gated_terms(x, gelu_exponent(x), sqrt(8 / pi) * (1 + 3 * 0.044715 * x**2))
    return normal_cdf(x), x * torch.exp(-(x**2) / 2) / sqrt(2 * pi)


def mish_terms(x):
    softplus = torch.logaddexp(x, torch.zeros(()))
    return softplus.tanh(), x * x.sigmoid() / softplus.cosh() ** 2


def hardswish_backward(below, inside):
    def pytorch(grad, x):
        return grad * torch.where(below(x, -3), 0, torch.where(inside(x, 3), x / 3 + 0.5, 1))

    def size(grad, x):
        return grad.abs() * inside(x.abs(), 3)

    return {"reference": pytorch, "excuse": Excuse(CANCELS, size)}


def softplus_backward(grad, x, beta, threshold):
    return grad * torch.where(beta * x > threshold, 1, torch.sigmoid(beta * x))


def elu_size(grad, alpha, scale, input_scale, is_result, x):
    size = abs(alpha * scale * input_scale) + 1
    return grad.abs() * size * ((x <= 0).double() if is_result else SMALLEST_NORMAL)


def selu_backward(grad, result, **out):
    return backward(aten.elu_backward)(grad, *SELU, 1, True, result, **out)


def logit_grad(x, grad, eps, **out):
    return backward(aten.logit_backward)(grad, x, None if eps < 0 else eps, **out)


def from_output(operator, size, **rest):
    """A polynomial in the forward operator's output."""
    excuse = Excuse(CANCELS, lambda grad, y: grad.abs() * size(y.abs()))
    return gradient(backward(operator), excuse=excuse, whole_range=False, **rest)


def outside(grad, x, lambd):
    return torch.where(x.abs() <= max(lambd, 0), 0, grad)


def at_nan(*arguments):
    """There, PyTorch's vector loop and its scalar loop take different branches."""
    return arguments[-1].isnan()


def is_negative_on_result(kind):
    return kind.scalars[-1] and kind.scalars[0] < 0


DESCRIPTIONS = {
    "SigmoidBackward": gradient(
        backward(aten.sigmoid_backward), whole_range=False, fits=equal_shapes
    ),
    "TanhBackward": from_output(aten.tanh_backward, lambda y: 1 + y * y),
    "GeluBackward": two_terms(gelu_terms, backward(aten.gelu_backward)),
    "GeluBackwardV2": two_terms(
        gelu_terms,
        lambda grad, x, form, **out: backward(aten.gelu_backward, approximate=form)(grad, x, **out),
        SETTING(*APPROXIMATIONS, refused=("", "erf")),
    ),
    "FastGeluBackward": two_terms(
        partial(swish_terms, beta=1.702), partial(swish_backward, beta=1.702), fits=equal_shapes
    ),
    "SiluBackward": two_terms(swish_terms, backward(aten.silu_backward)),
    "SwishBackward": two_terms(swish_terms, swish_backward, SWISH_BETA, fits=equal_shapes),
    "MishBackward": two_terms(mish_terms, aten.mish_backward),
    "LogSigmoidBackward": gradient(lambda grad, x: grad * torch.sigmoid(-x), fits=equal_shapes),
    "SoftplusBackward": gradient(
        backward(aten.softplus_backward), *SOFTPLUS, reference=softplus_backward, fits=equal_shapes
    ),
    "EluBackward": gradient(
        backward(aten.elu_backward),
        *(ALPHA, SCALE, INPUT_SCALE, SETTING(False, True)),
        excuse=Excuse("The result and alpha * scale cancel in the tail", elu_size),
        departs=at_nan,
        refuses=is_negative_on_result,
        whole_range=False,
    ),
    "SeluBackward": gradient(
        selu_backward,
        excuse=Excuse(CANCELS, lambda grad, y: elu_size(grad, *SELU, 1, True, y)),
        whole_range=False,
        departs=at_nan,
        truncates=True,
        fits=equal_shapes,
    ),
    "HardsigmoidBackward": gradient(
        backward(aten.hardsigmoid_backward),
        # PyTorch's sixth is an f32, even in f64.
        reference=lambda grad, x: torch.where(x.abs() < 3, grad / 6, 0),
        excuse=None,
        fits=equal_shapes,
    ),
    "HardswishBackward": gradient(
        aten.hardswish_backward, **hardswish_backward(torch.lt, torch.le)
    ),
    "HardswishBackwardV2": gradient(
        aten.hardswish_backward, **hardswish_backward(torch.le, torch.lt)
    ),
    "LogitGrad": gradient(
        logit_grad,
        EPSILONS,
        domain=(0, 1),
        excuse=None,
        departs=lambda x, *_: at_nan(x),
        fits=equal_shapes,
    ),
    "ThresholdBackward": selection(backward(aten.threshold_backward), CONSTANT(0, 1, 2, 0.5)),
    "LeakyReluBackward": selection(
        backward(aten.leaky_relu_backward),
        CONSTANT(*SLOPES),
        SETTING(False, True),
        refuses=is_negative_on_result,
    ),
    "HardtanhBackward": selection(
        backward(aten.hardtanh_backward),
        VALUE(-1, 0, -2.5),
        VALUE(1, 6, 0.3),
        # The manual lets the gradient pass at the bounds, and PyTorch does not.
        reference=lambda grad, x, low, high: torch.where((x < low) | (x > high), 0, grad),
        fits=equal_shapes,
    ),
    "HardshrinkBackward": selection(
        lambda grad, x, lambd, **out: backward(aten.hardshrink_backward)(
            grad, x, max(lambd, 0), **out
        ),
        VALUE(*LAMBDAS, -1),
        reference=outside,
    ),
    "SoftshrinkBackward": selection(
        backward(aten.softshrink_backward), VALUE(*LAMBDAS, refused=(-0.5,)), reference=outside
    ),
}
