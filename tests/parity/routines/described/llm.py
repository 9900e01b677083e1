import torch
from torch.nn import functional

from .vocabulary import Values, between, given, gradients, near, values

QUERIES = values(2, 4, 5, 16)
KEYS = values(2, 2, 9, 16)
# Every query sees its first key.
HIDDEN = Values(lambda dtype: (torch.rand(5, 9) < 0.3).triu(1).to(dtype), torch.bool)
ATTENTION = {
    "query": QUERIES,
    "attenMaskOptional": HIDDEN,
    "scaleValue": 0.25,
    "preTokens": 65535,
    "nextTokens": 65535,
    "inputLayout": "BNSD",
    "rounds_weights": True,
}
TRAINING = ATTENTION | {"value": KEYS, "keepProb": 1.0, "headNum": 4}


def scores_of(a, query, key):
    scores = a.scaleValue * query @ key.repeat_interleave(2, 1).mT
    return scores.masked_fill(a.attenMaskOptional != 0, -torch.inf)


def attention(a, query, key, value):
    return scores_of(a, query, key).softmax(-1) @ value.repeat_interleave(2, 1)


def training_attention(a):
    scores = scores_of(a, a.query, a.key)
    largest = scores.amax(-1, True)
    sums = (scores - largest).exp().sum(-1, True)
    saved = (each.expand(-1, -1, -1, 8) for each in (largest, sums))
    return *saved, None, attention(a, a.query, a.key, a.value)


def rotary(a):
    first, second = a.x.chunk(2, -1)
    return a.x * a.cos + torch.cat([-second, first], -1) * a.sin


def gated_gelu(a):
    left, right = a.self.chunk(2, 1)
    return functional.gelu(left) * right, functional.gelu(left)


def delta_rule(a):
    state, out = a.stateRef[a.ssmStateIndices[0]].clone(), torch.zeros_like(a.value)
    for token, slot in enumerate(a.ssmStateIndices):
        state *= (a.g[token, :, None, None] + a.gk[token, :, None]).exp()
        error = a.value[token] - torch.einsum("hvk,hk->hv", state, a.key[token])
        state += torch.einsum("h,hv,hk->hvk", a.beta[token], error, a.key[token])
        a.stateRef[slot] = state
        out[token] = a.scaleValue * torch.einsum("hvk,hk->hv", state, a.query[token])
    return a.stateRef, out


DESCRIBED = {
    "FusedInferAttentionScoreV2": near(
        lambda a: attention(a, a.query, a.key[0], a.value[0]),
        **ATTENTION,
        key=[KEYS],
        value=[KEYS],
        numHeads=4,
        numKeyValueHeads=2,
    ),
    "FlashAttentionScore": near(training_attention, **TRAINING, key=KEYS),
    "FlashAttentionScoreGrad": near(
        lambda a: gradients(lambda *x: attention(a, *x), a.dy, a.query, a.keyIn, a.value),
        **TRAINING,
        keyIn=KEYS,
        dy=QUERIES,
    ),
    "RotaryPositionEmbedding": near(rotary, x=QUERIES, cos=values(5, 16), sin=values(5, 16)),
    "SwiGlu": near(lambda a: functional.silu(a.x[:, :9]) * a.x[:, 9:], x=values(5, 18), dim=1),
    "GeGluV3": near(gated_gelu, self=values(5, 18), dim=1, activateLeft=True),
    "RecurrentGatedDeltaRule": near(
        delta_rule,
        query=between(-0.5, 0.5, 3, 2, 8),
        key=between(-0.5, 0.5, 3, 2, 8),
        value=values(3, 2, 5),
        beta=between(0, 1, 3, 2),
        stateRef=values(4, 2, 5, 8),
        actualSeqLengths=given([3]),
        ssmStateIndices=given([2, 0, 3]),
        g=between(-1, 0, 3, 2),
        gk=between(-1, 0, 3, 2, 8),
        scaleValue=0.5,
    ),
}
