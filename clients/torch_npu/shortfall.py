"""Prints the most that a generated token's logit falls below the best, in f32 on the CPU."""

import argparse
import os
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=int, nargs="+", help="the prompt, and what followed it")
    given = parser.parse_args().tokens
    # The client cannot be loaded without Foothill, and both of these libraries would try.
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    sys.modules["torch_npu"] = None  # type: ignore[assignment]
    import torch
    from transformers import AutoModelForCausalLM
    from workloads import MODEL, NEW_TOKENS

    model = AutoModelForCausalLM.from_pretrained(MODEL)
    tokens = torch.tensor(given)
    logits = model(tokens[None, :-1]).logits[0, -NEW_TOKENS:]
    logits[:, model.config.eos_token_id] = -torch.inf  # The workload may not stop early.
    chosen = logits.gather(1, tokens[-NEW_TOKENS:, None])[:, 0]
    print((logits.amax(1) - chosen).max().item())


if __name__ == "__main__":
    main()
