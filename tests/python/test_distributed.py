"""Several processes of PyTorch on one simulated machine."""

import json
import subprocess
import sys

import pytest
from test_commands import COMMAND, PROGRAMS, line_of


def run(*arguments, devices=1, command="run"):
    words = [*COMMAND, command, "--devices", str(devices), sys.executable, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True)


def torchrun(ranks, *arguments, command="run", program="sharded.py"):
    options = [
        f"--nproc-per-node={ranks}",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    return run("-m", "torch.distributed.run", *options, PROGRAMS / program, *arguments, devices=ranks, command=command)


@pytest.mark.parametrize(
    ("ranks", "ways"), [pytest.param(2, ["ddp", "fsdp2"], marks=pytest.mark.quick), (4, ["ddp", "fsdp", "fsdp2"])]
)
def test_training_has_the_losses_of_one_gpu(ranks, ways):
    done = torchrun(ranks, *ways)
    assert done.returncode == 0, done.stderr
    losses = json.loads(done.stdout)
    assert losses["alone"][-1] < losses["alone"][0] - 0.1
    for way in ways:
        assert losses[way] == pytest.approx(losses["alone"], rel=1e-5)


def test_check_finds_nothing_in_sound_training():
    done = torchrun(2, command="check", program="checked_ranks.py")
    assert done.returncode == 0, done.stderr


def test_a_mismatch_is_told_at_each_ranks_line():
    done = torchrun(2, "mismatch")
    assert done.returncode == 125
    place = f"at {PROGRAMS / 'sharded.py'}:{line_of('sharded.py', 'sizes differ')}"
    for rank in range(2):
        assert f"rank {rank} calls ncclAllReduce of {4 + rank} ncclFloat32 by ncclSum, {place}" in done.stderr


def test_processes_share_tensors():
    done = run(PROGRAMS / "shared_tensor.py")
    assert (done.returncode, done.stdout) == (0, "[20.0, 22.0, 24.0, 26.0] [10.0, 11.0, 12.0, 13.0]\n"), done.stderr
