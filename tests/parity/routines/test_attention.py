import pytest
import torch
from harness import Expect, as_is, check, refused, sample

NAME = "aclnnFusedInferAttentionScoreV2"
LAYOUTS = {
    "BNSD": lambda t: t,
    "BSND": lambda t: t.transpose(1, 2),
    "BSH": lambda t: t.transpose(1, 2).flatten(2),
}


def arguments(
    q,
    k,
    v,
    out,
    layout="BSND",
    *,
    shift=None,
    mask=None,
    lengths=(None, None),
    tokens=(65535, 65535),
    mode=0,
    sums=None,
    heads=None,
    paged=None,
):
    """q, k and v are [batch, head, position, element]."""
    arrange = LAYOUTS.get(layout.split("_")[0], LAYOUTS["BNSD"])
    optional = (shift, mask, *lengths, *[None] * 7, paged, *[None] * 9)
    sizes = (heads or q.shape[1], 0.2, *tokens, layout, k.shape[1])
    modes = (mode, 0, 0, 0, sums is not None, 0, 0)
    return (arrange(q), [arrange(k)], [arrange(v)], *optional, *sizes, *modes, out, sums)


def attend(device, size, dtype=torch.float16, layout="BSND", hidden=None, **options):
    batches, heads, key_heads, queries, keys, depth, width = size
    q = sample((batches, heads, queries, depth), dtype)
    k, v = (sample((batches, key_heads, keys, last), dtype) for last in (depth, width))
    all_keys, all_values = (t.double().repeat_interleave(heads // key_heads, 1) for t in (k, v))
    scores = 0.2 * q.double() @ all_keys.mT
    if (shift := options.get("shift")) is not None:
        scores = scores + shift[..., :queries, :keys]
    if hidden is not None:
        scores = scores.masked_fill(hidden, -torch.inf)
    weights = scores.softmax(-1).nan_to_num(0)
    arrange = LAYOUTS[layout.split("_")[-1]]
    out = Expect(arrange(weights @ all_values), dtype, arrange(weights @ all_values.abs()), ulps=16)
    out.rounded_terms = out.scale
    sums = Expect(scores.logsumexp(-1, keepdim=True), torch.float32, 8) if batches > 1 else None
    check(device, NAME, *arguments(q, k, v, out, layout, sums=sums, **options))


@pytest.mark.parametrize("layout", ["BSND", "BNSD", "BSH", "BNSD_BSND"])
@pytest.mark.parametrize(
    "size",
    [
        (1, 9, 3, 1, 300, 64, 64),
        (2, 4, 4, 5, 7, 20, 9),
        (1, 6, 2, 45, 90, 32, 48),
        (2, 2, 1, 3, 0, 8, 8),
        (1, 1, 1, 14, 800, 16, 16),
        (1, 2, 1, 3, 4500, 8, 8),
        (2, 6, 3, 70, 530, 72, 100),
    ],
)
def test_shapes(device, layout, size):
    attend(device, size, torch.bfloat16 if layout == "BNSD" else torch.float16, layout)


@pytest.mark.parametrize("queries", [1, 40])
def test_a_shift_as_ggml_passes_it(device, queries):
    shift = sample((1, 1, queries + 3, 256), torch.float16)
    offsets = torch.arange(256) - torch.arange(queries + 3)[:, None]
    shift[..., (offsets > 100) | (offsets < 35) | (offsets == 50)] = -torch.inf
    shift[:, :, 1:14] = -torch.inf
    attend(device, (2, 6, 2, queries, 256, 64, 64), shift=as_is(shift.expand(1, 6, -1, -1)))
    attend(device, (2, 6, 2, queries, 250, 16, 16), shift=shift)


@pytest.mark.parametrize("queries", [2, 30])
def test_masks_windows_and_lengths(device, queries):
    size = (2, 2, 1, queries, 50, 16, 16)
    mask = sample((2, 1, queries, 50), torch.bool)
    ahead = torch.arange(50) - torch.arange(queries)[:, None]
    attend(device, size, hidden=mask, mask=mask[:, 0], mode=1, tokens=(0, 0))
    attend(device, size, hidden=mask[0, 0], mask=mask[0, 0].to(torch.uint8))
    attend(device, size, hidden=mask | (ahead < -3) | (ahead > 9), mask=mask, tokens=(3, 9))
    attend(device, size, tokens=(0, 0))
    triangle = torch.ones(8, 8, dtype=torch.bool).triu(1)
    attend(device, size, hidden=ahead > 0, mask=triangle, mode=2)
    lengths = torch.tensor([[1, queries], [50, 19]]).view(2, 2, 1, 1, 1)
    beyond = (torch.arange(queries)[:, None] >= lengths[0]) | (torch.arange(50) >= lengths[1])
    causal = ahead > lengths[1] - lengths[0]
    attend(
        device,
        size,
        hidden=beyond | causal,
        mask=triangle,
        mode=3,
        lengths=((1, queries), (50, 19)),
    )
    attend(device, size, hidden=torch.arange(50) >= 7, lengths=(None, (7,)))


def test_refusals(device):
    q, k = sample((1, 4, 2, 8), torch.float16), sample((1, 2, 5, 8), torch.float16)
    out = q.transpose(1, 2).clone()
    for cause, passed in {
        'inputLayout is "TND"': arguments(q, k, k, out, "TND"),
        "numKeyValueHeads is 2": arguments(q, k, k, out, heads=3),
        "query is .* 8 heads": arguments(q, k, k, out, heads=8),
        "value is .* 5 positions": arguments(q, k, k[:, :, 1:], out),
        "attentionOut is .* head size 4": arguments(q, k, k[..., :4], out),
        "blockTableOptional .* lacks": arguments(q, k, k, out, paged=q),
        "pseShiftOptional .* covers": arguments(q, k, k, out, shift=q[..., :4]),
        "actualSeqLengthsKvOptional .* 0 to 5": arguments(q, k, k, out, lengths=(None, (6,))),
        "sparseMode is 4": arguments(q, k, k, out, mode=4),
        "attenMaskOptional is null": arguments(q, k, k, out, mode=2),
    }.items():
        refused(device, NAME, *passed, says=cause)
