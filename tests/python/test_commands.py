"""check, profile, trace and compare on Python programs, and what a closed library is told."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
COMMAND = [os.environ["TEST_WARPGLASS"]] if "TEST_WARPGLASS" in os.environ else [sys.executable, "-m", "warpglass"]


@pytest.fixture(scope="module")
def triton_cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("triton"))


@pytest.fixture
def warpglass(tmp_path, triton_cache):
    def run(command, *arguments, **variables):
        variables["TRITON_CACHE_DIR"] = triton_cache
        report = tmp_path / "report.json"
        words = [*COMMAND, command, "--json", report, *arguments]
        result = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **variables})
        result.json = json.loads(report.read_text())
        return result

    return run


def python(name, *arguments):
    return [sys.executable, str(PROGRAMS / name), *arguments]


def line_of(name, mark):
    lines = (PROGRAMS / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


@pytest.mark.parametrize(
    ("name", "kind", "marks"),
    [
        pytest.param("triton_overrun.py", "out-of-bounds", ["store", "launch", "allocation"], marks=pytest.mark.quick),
        ("numba_race.py", "shared-race", ["store", "load", "launch"]),
        ("cupy_overrun.py", "out-of-bounds", ["launch", "allocation"]),
        ("torch_streams.py", "stream-race", ["store", "load"]),
    ],
)
def test_check_names_the_python_lines(warpglass, name, kind, marks):
    result = warpglass("check", *python(name))
    (finding,) = result.json["findings"]
    assert (result.returncode, finding["kind"]) == (1, kind)
    expected = [{"file": str(PROGRAMS / name), "line": line_of(name, f"# The {mark}.")} for mark in marks]
    assert [place for place in expected if place not in finding["locations"]] == []


@pytest.mark.parametrize("gpu", ["h100", "b200"])
def test_check_names_the_origin_of_each_nan_that_is_not_masked(warpglass, gpu):
    result = warpglass("check", "--nan", "--gpu", gpu, *python("nans.py"))
    marks = ["masked row", "logarithm", "product", "gradient", "overflow", "conversion"]
    expected = [("nan", {"file": str(PROGRAMS / "nans.py"), "line": line_of("nans.py", f"# The {m}.")}) for m in marks]
    assert [(finding["kind"], finding["locations"][0]) for finding in result.json["findings"]] == expected


@pytest.mark.parametrize("program", ["triton_overrun.py masked", "numba_race.py barrier", "torch_streams.py wait"])
def test_check_passes_the_corrected_program(warpglass, program):
    result = warpglass("check", *python(*program.split()))
    assert (result.returncode, result.json["findings"]) == (0, []), result.stderr


def test_check_says_when_pooling_hides_bounds(warpglass):
    result = warpglass("check", *python("triton_overrun.py"), PYTORCH_CUDA_ALLOC_CONF="backend:native")
    assert "cannot see the bounds of PyTorch's tensors" in result.stderr
    assert "unset PYTORCH_CUDA_ALLOC_CONF" in result.stderr
    assert result.stderr.endswith("no findings; check cannot see the bounds of PyTorch's tensors\n")


def test_and_when_python_goes_without_the_hooks(warpglass):
    result = warpglass("check", sys.executable, "-E", "-c", "import torch; torch.ones(4, device='cuda').cpu()")
    assert [spot["what"] for spot in result.json["blind_spots"]] == ["check cannot see the bounds of PyTorch's tensors"]


def test_tuning_the_pool_does_not_choose_it(warpglass):
    result = warpglass("check", *python("triton_overrun.py"), PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    assert [finding["kind"] for finding in result.json["findings"]] == ["out-of-bounds"]


@pytest.mark.parametrize("name", ["triton_fused.py", "numba_race.py"])
def test_profile_and_trace_show_python_lines(warpglass, name):
    assert f"{name}:{line_of(name, '# The store.')}" in warpglass("profile", *python(name)).stderr
    events = warpglass("trace", *python(name)).json["traceEvents"]
    (source,) = {event["args"]["source"] for event in events if event.get("cat") == "kernel"}
    file, line = source.rsplit(":", 1)
    assert file == str(PROGRAMS / name)
    assert int(line) - line_of(name, ".jit") in (0, 1)


def test_compare_finds_the_line_that_rounds_differently(warpglass):
    name = "triton_fused.py"
    result = warpglass("compare", shlex.join(python(name)), shlex.join(python(name, "apart")))
    assert (result.returncode, result.json["identical"]) == (1, False)
    assert f"rounds the product before adding at {name}:{line_of(name, '# The store.')}" in result.stderr


def test_closed_library_stops_by_name(warpglass):
    result = warpglass("run", sys.executable, "-c", "import jax.numpy as n; n.convolve(n.ones(9), n.ones(3)).tolist()")
    assert result.returncode == 125
    assert "the program uses cuDNN " in result.stderr
    assert "jax.default_device" in result.stderr


@pytest.mark.quick
def test_coverage_counts_the_lines_of_triton_and_numba(warpglass, tmp_path):
    expected = {"triton_load": 256, "triton_inlined": 256, "triton_choice": 256, "numba_store": 50}
    expected |= dict.fromkeys(["triton_ruled_out", "triton_dead", "triton_never", "numba_dead", "numba_never"], 0)
    result = warpglass("coverage", "--lcov", tmp_path / "device.info", *python("covered.py"))
    assert result.returncode == 0, result.stderr
    [file] = result.json["files"]
    lines = {line["line"]: line for line in file["lines"]}
    assert {name: lines[line_of("covered.py", f":{name}")]["count"] for name in expected} == expected
    assert sorted(lines[line_of("covered.py", ":triton_choice")]["branches"][0].values()) == [0, 256]
    assert {"never", "unused"} == {function["name"] for function in file["functions"] if function["count"] == 0}
    if shutil.which("genhtml"):
        command = ["genhtml", "--branch-coverage", "--output-directory", tmp_path / "pages", tmp_path / "device.info"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


def test_a_copy_of_a_triton_kernel_has_its_own_lines_though_the_cache_is_shared(warpglass, tmp_path):
    copy = shutil.copy(PROGRAMS / "triton_overrun.py", tmp_path / "copied.py")
    for program in (PROGRAMS / "triton_overrun.py", copy):
        assert warpglass("check", sys.executable, program).json["findings"][0]["locations"][0]["file"] == str(program)


def test_triton_multiplies_in_tensor_memory_on_a_b200(warpglass):
    result = warpglass("check", "--gpu", "b200", "--autotune", "first", *python("triton_products.py"))
    assert result.returncode == 0, result.stderr
    assert "such as tcgen05" in result.stderr
