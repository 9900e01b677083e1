import pytest
import torch
from harness import Expect, check, refused, sample

NAME = "aclnnRecurrentGatedDeltaRule"
VECTOR_CORE_EXCEPTION = 507035


def indices(*values):
    return torch.tensor(values, dtype=torch.int32)


def operands(tokens, key_heads, heads, key_size, value_size):
    keys = sample((2, tokens, key_heads, key_size)) / key_size**0.5
    return {
        "query": keys[0].bfloat16(),
        "key": keys[1].bfloat16(),
        "value": sample((tokens, heads, value_size), torch.bfloat16),
        "beta": torch.rand(tokens, heads).bfloat16(),
        "state": sample((tokens + 2, heads, value_size, key_size), torch.bfloat16),
        "lengths": indices(tokens),
        "slots": torch.randperm(tokens + 2)[:tokens].int(),
        "g": -torch.rand(tokens, heads),
        "gk": -torch.rand(tokens, heads, key_size),
        "accepted": None,
        "scale": 0.5,
        "out": sample((tokens, heads, value_size), torch.bfloat16),
    }


def check_rule(device, given):
    query, key, value, beta, states = (t.double() for t in list(given.values())[:5])
    query, key = (t.repeat_interleave(value.shape[1] // t.shape[1], 1) for t in (query, key))
    slots, accepted = given["slots"], given["accepted"]
    out, begin = torch.zeros_like(value), 0
    for sequence, length in enumerate(given["lengths"].tolist()):
        if length == 0:
            continue
        state = states[slots[begin + (0 if accepted is None else accepted[sequence] - 1)]].clone()
        for token in range(begin, begin + length):
            if given["g"] is not None:
                state *= given["g"][token].double().exp()[:, None, None]
            if given["gk"] is not None:
                state *= given["gk"][token].double().exp()[:, None, :]
            error = value[token] - torch.einsum("hvk,hk->hv", state, key[token])
            state += torch.einsum("h,hv,hk->hvk", beta[token], error, key[token])
            states[slots[token]] = state
            out[token] = given["scale"] * torch.einsum("hvk,hk->hv", state, query[token])
        begin += length
    expected = {
        "state": Expect(states, torch.bfloat16, scale=4.0, before=given["state"]),
        "out": Expect(out, torch.bfloat16, scale=4.0),
    }
    check(device, NAME, *(given | expected).values())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"g": None},
        {"gk": None},
        {"lengths": indices(2, 0, 4), "accepted": indices(2, 0, 3)},
        {"lengths": indices(2, 4), "slots": indices(5, 5, 1, 1, 1, 1)},
        {"lengths": indices(1, 3), "slots": indices(0, 1, 2, 3, -1, -1)},
    ],
)
def test_gated_delta_rule(device, changes):
    check_rule(device, operands(6, 2, 4, 19, 5) | changes)


@pytest.mark.parametrize("sizes", [(5, 2, 4, 128, 64), (1, 1, 1, 1, 1), (0, 1, 2, 4, 3)])
def test_gated_delta_rule_sizes(device, sizes):
    check_rule(device, operands(*sizes))


def test_gated_delta_rule_refusals(device):
    def refuse(says, **changes):
        refused(device, NAME, *(operands(3, 2, 4, 8, 5) | changes).values(), says=says)

    refuse("value is .* multiple", value=sample((3, 3, 5), torch.bfloat16))
    refuse(r"key is .* \[3, 2, 8\]", key=sample((3, 2, 7), torch.bfloat16))
    refuse(r"stateRef is .* \[2, 4, 5, 8\]", state=sample((2, 4, 8, 5), torch.bfloat16))
    refuse(r"gk is .* \[3, 4, 8\]", gk=sample((3, 4)))
    refuse(r"ssmStateIndices is .* \[3\]", slots=indices(0))
    refuse(r"numAcceptedTokens is .* \[1\]", accepted=indices(1, 1))


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"lengths": indices(2, 2)}, r"actualSeqLengths\[1\] is 2"),
        ({"lengths": indices(-1)}, r"actualSeqLengths\[0\] is -1"),
        ({"slots": indices(0, 1, 5)}, r"ssmStateIndices\[2\] is 5"),
        ({"slots": indices(0, -1, 2)}, r"ssmStateIndices\[1\] is -1"),
        ({"accepted": indices(4)}, r"numAcceptedTokens\[0\] is 4"),
        ({"accepted": indices(0)}, r"numAcceptedTokens\[0\] is 0"),
    ],
)
def test_gated_delta_rule_checks_its_indices(device, changes, says):
    arguments = (operands(3, 2, 4, 8, 5) | changes).values()
    refused(device, NAME, *arguments, says=says, status=VECTOR_CORE_EXCEPTION)
