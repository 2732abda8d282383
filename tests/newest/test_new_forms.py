"""Instructions that only the assemblers after CUDA 13.0 write."""

import subprocess
import sys
from pathlib import Path

import pytest

# CLMAD's results are an H200's.
EVERYWHERE = "clmad e733c4c6d5ee4b57 56497972f03a73cf\nlayout 1\n"
# The bytes are -2 and 1 in E4M3, or -1 and 7/8 in S2F6. The scales are 4 and 1/2.
BLACKWELL = "c0003f80 c1003f00 c0803ee0 ffffffff\n7ffe c038 0040\n"


@pytest.mark.parametrize(
    ("gpu", "architecture", "expected"), [("h100", "90", EVERYWHERE), ("rtx5090", "120a", EVERYWHERE + BLACKWELL)]
)
def test_new_forms_give_their_results(tmp_path, gpu, architecture, expected):
    warpglass = [sys.executable, "-m", "warpglass"]
    source, program = Path(__file__).with_name("new_forms.cu"), tmp_path / "new_forms"
    target = f"-gencode=arch=compute_{architecture},code=sm_{architecture}"
    subprocess.run([*warpglass, "run", "nvcc", target, source, "-o", program], check=True)
    for command in ["run", "check", "profile"]:
        done = subprocess.run([*warpglass, command, "--gpu", gpu, program], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, expected), done.stderr
