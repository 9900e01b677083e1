"""How each operator corresponds to PyTorch, by its name without `aclnn` and `Inplace`."""

from . import activations, arithmetic, comparisons, copies, functions, gradients
from .vocabulary import Description

DESCRIPTIONS: dict[str, Description] = {
    name: description
    for family in (activations, arithmetic, comparisons, copies, functions, gradients)
    for name, description in family.DESCRIPTIONS.items()
}


def description_name(operator: str) -> str:
    return operator.removeprefix("aclnn").removeprefix("Inplace")
