"""What an H100 computes. To record it again, run on one: python tests/python/card.py"""

import hashlib
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from draws import DRAWS, draw
from operators import OPERATORS, evaluate
from transformer import train

RECORD = Path(__file__).parents[1] / "records/pytorch/h100.json"
RUNS = 3
# Later releases of PyTorch run other code for these, so the record does not hold for them.
CHANGED_SINCE = {
    "draw exponential",
    "operator binary_cross_entropy_with_logits",
    "operator elu",
    "operator erf",
    "operator expm1",
    "operator gelu",
    "operator group_norm",
    "operator selu",
}


def digest(tensor):
    data = tensor.flatten().contiguous().view(torch.uint8).numpy().tobytes()
    return hashlib.sha256(data).hexdigest()[:12]


def read():
    """What holds for the PyTorch that is installed."""
    record = json.loads(RECORD.read_text())
    if torch.__version__ == record["torch"]:
        return record | {"tolerance": 1e-4}
    is_later = torch.__version__ > record["torch"]
    changed = CHANGED_SINCE if is_later else [key for key in record if key.startswith(("draw ", "operator "))]
    return record | dict.fromkeys(changed) | {"tolerance": 1e-3}


def keep_off_cudnn():
    """As the simulator does by itself."""
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_cudnn_sdp(False)


def digests():
    keep_off_cudnn()
    found = {f"draw {name}": [digest(draw(name))] for name in DRAWS}
    for name, operator in OPERATORS.items():
        if not operator.uses_blas:
            found[f"operator {name}"] = [digest(tensor) for tensor in evaluate(name, "cuda")]
    return found


def record():
    """A digest is None where the runs differ. They are processes side by side, which varies the order of atomics."""
    with ProcessPoolExecutor(RUNS, multiprocessing.get_context("spawn")) as pool:
        runs = [run.result() for run in [pool.submit(digests) for _ in range(RUNS)]]
    keep_off_cudnn()
    entries = {"card": torch.cuda.get_device_name(), "torch": torch.__version__, "losses": train()}
    for key in runs[0]:
        entries[key] = [each[0] if len(set(each)) == 1 else None for each in zip(*(run[key] for run in runs))]
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
