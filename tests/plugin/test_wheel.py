"""What the wheel holds, and how it finds NVIDIA's packages."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import requires
from pathlib import Path

import pytest
from warpglass.launcher import COMMAND

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = Path(sysconfig.get_path("platlib"), "nvidia", "cu13").resolve()
# Those of the C library, and the unwinder that it loads itself.
SYSTEM = {"ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libgcc_s.so.1"}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def wheel():
    return Path(os.environ["TEST_WHEEL"])


@pytest.fixture(scope="module")
def files(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    zipfile.ZipFile(wheel).extractall(folder)
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def bare(tmp_path):
    """No variable, and no toolkit on PATH."""
    if Path("/usr/bin/nvcc").exists():
        pytest.skip("the system's nvcc cannot be taken off PATH")
    return {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}


def test_its_programs_are_stripped_and_need_only_the_c_library_of_its_tag(wheel, files):
    programs = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert {"warpglass", "nvidia-smi", "libwarpglass-core.so", "libcuda.so.1"} <= {path.name for path in programs}
    promised = int(re.fullmatch(r"warpglass-[\d.]+-py3-none-manylinux_2_(\d+)_x86_64.whl", wheel.name)[1])
    for program in programs:
        listing = output_of("readelf", "--wide", "--dynamic", "--sections", "--version-info", program)
        assert ".symtab" not in listing and ".debug_info" not in listing
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= promised
        search = [entry for path in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)]", listing) for entry in path.split(":")]
        assert all(entry.startswith("$ORIGIN") for entry in search), program
        folders = [Path(entry.replace("$ORIGIN", str(program.parent))) for entry in search]
        for needed in set(re.findall(r"\(NEEDED\).*\[(.*)]", listing)) - SYSTEM:
            # A carried library may need another, or more of the system, which the tag then allows.
            is_carried = any((folder / needed).exists() for folder in folders)
            is_allowed = needed in ("libstdc++.so.6", "libz.so.1") or (program.parent / needed).exists()
            assert is_carried or (program.parent.name == "private" and is_allowed), (program, needed)


def test_it_holds_nothing_of_nvidia_nor_of_the_machine_that_built_it(files):
    sizes = {(path.name, path.stat().st_size) for path in PACKAGES.rglob("*")}
    for path in files:
        content = path.read_bytes()
        assert (path.name, len(content)) not in sizes
        assert not re.search(rb"Copyright[^\n]{0,30}NVIDIA", content), path
        assert os.fsencode(f"{ROOT}/") not in content and path.name != "tool-folders", path


def test_the_first_example_of_the_readme(warpglass, bare, tmp_path):
    _, command, shown = (ROOT / "README.md").read_text().split("```")[1].splitlines()[1:]
    bare["PATH"] = f"{Path(warpglass).parent}:{bare['PATH']}"
    assert f"# {output_of('sh', '-c', command, env=bare, cwd=tmp_path)}" == f"{shown}\n"


def test_doctor_finds_every_tool_in_the_packages(warpglass, bare, tmp_path):
    output_of(warpglass, "doctor", "--json", tmp_path / "report", env=bare)
    checks = {check["name"]: check for check in json.loads((tmp_path / "report").read_text())["checks"]}
    assert {check["status"] for check in checks.values()} == {"ok"} and "launch" in checks
    for name in ("packages", "nvdisasm", "ptxas", "nvlink"):
        assert checks[name]["what"].startswith(str(PACKAGES))
    assert checks["nvcc"]["what"].startswith(f"{tmp_path}/.cache/warpglass/toolkits/")


def test_doctor_names_the_system_packages_that_would_help(warpglass, bare):
    report = output_of(warpglass, "doctor", env=bare | {"PATH": "/nowhere"})
    assert re.search(r"limited +host compiler.*package g\+\+", report, re.S)


@pytest.mark.parametrize(("release", "is_taken"), [(12080, False), (13000, False), (13990, True)])
def test_only_a_later_toolkit_supplies_ptxas(warpglass, bare, tmp_path, release, is_taken):
    home = tmp_path / "cuda"
    for name in ("bin/ptxas", "bin/nvdisasm", "include/cuda.h"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"#!/bin/sh\n#define CUDA_VERSION {release}\necho release 1.0,\n")
        (home / name).chmod(0o755)
    report = subprocess.run(
        [warpglass, "doctor"], env=bare | {"CUDA_HOME": home}, capture_output=True, text=True
    ).stdout
    assert (f"{home}/bin/ptxas" in report) == is_taken and f"{PACKAGES}/bin/nvdisasm" in report


def test_the_launcher_passes_on_the_status_the_signals_and_the_locale(warpglass, bare):
    script = "echo ${LC_CTYPE-unset}; grep SigIgn /proc/self/status; exit 3"
    expected = subprocess.run([COMMAND, "run", "sh", "-c", script], env=bare, capture_output=True)
    for launcher in ([warpglass], [sys.executable, "-m", "warpglass"]):
        done = subprocess.run([*launcher, "run", "sh", "-c", script], env=bare, capture_output=True)
        assert (done.returncode, done.stdout) == (3, expected.stdout)


def test_the_extra_is_a_toolkit_for_those_who_have_none(warpglass, bare, tmp_path):
    source = tmp_path / "program.cu"
    source.write_text("""
        #include <cuda.h>
        #include <nvrtc.h>
        #include <cstdio>
        #include <cuda/std/array>
        __global__ void say(int major) { printf("%d\\n", major); }
        int main() {
          cuda::std::array<int, 2> version{};
          nvrtcVersion(&version[0], &version[1]);
          nvrtcProgram program;
          nvrtcCreateProgram(&program, "__global__ void nothing() {}", "nothing.cu", 0, nullptr, nullptr);
          if (nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS) return 1;
          say<<<1, 1>>>(version[0]);
          return cuCtxSynchronize();
        }
    """)
    assert output_of(warpglass, "run", "--nvcc=-lcuda", "--nvcc=-lnvrtc", source, env=bare) == "13\n"
    by_hand = (
        'nvcc -arch=sm_90 "$0" -lcuda -lnvrtc -Xlinker --disable-new-dtags -o "$1" && "$1" && readelf --dynamic "$1"'
    )
    printed = output_of(warpglass, "run", "sh", "-c", by_hand, source, tmp_path / "program", env=bare)
    assert printed.startswith("13\n") and re.search(r"PATH\).*/cuda/lib64", printed)

    settings = dict(line.split("=", 1) for line in output_of(warpglass, "env", "--format=plain", env=bare).splitlines())
    assert Path(settings["CUDA_HOME"], "lib64/libcudart.so").resolve() == PACKAGES / "lib/libcudart.so.13"
    assert "CUDA_HOME" not in output_of(warpglass, "env", env=bare | {"CUDA_HOME": "/own"})


def test_the_extra_takes_a_frameworks_older_headers(warpglass, bare, tmp_path):
    source = tmp_path / "older.cu"
    source.write_text("#undef CUDART_VERSION\n#define CUDART_VERSION 13000\n#include <cuda/std/version>\n")
    output_of(warpglass, "run", "nvcc", "-E", source, env=bare)


def test_it_leaves_the_choice_of_nvidias_packages_to_frameworks():
    """pip settles the bundle or a bounded requirement first, and then takes an older framework to fit it."""
    assert not [line for line in requires("warpglass") if re.search("<|~=|==|cuda-toolkit", line.partition(";")[0])]


def test_a_cache_that_cannot_be_written_stops_only_the_compiler(warpglass, bare):
    bare["WARPGLASS_CACHE"] = "/dev/null/cache"
    assert output_of(warpglass, "run", "sh", "-c", "echo ${CUDA_HOME-none}", env=bare) == "none\n"
    done = subprocess.run([warpglass, "run", ROOT / "examples/saxpy.cu"], env=bare, capture_output=True, text=True)
    assert done.returncode == 125 and "set WARPGLASS_CACHE" in done.stderr


def test_a_build_by_pip_installs_what_is_missing_or_gives_the_command(tmp_path):
    """Mocks stand for a system that lacks Highway, and for a user whose sudo wants a password."""
    mocks = {
        "dpkg-query": 'case "$*" in *libhwy-dev) ;; *) printf installed ;; esac',
        "sudo": "exit 1",
        "id": "echo 1000",
    }
    for name, script in (mocks | {"apt-get": f'echo "$@" >>{tmp_path}/asked'}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def setup():
        variables = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        return subprocess.run([ROOT / "scripts/setup", "--wheel"], env=variables, capture_output=True, text=True)

    done = setup()
    assert done.returncode == 1 and done.stderr.endswith("sudo apt-get install --no-install-recommends libhwy-dev\n")
    assert not (tmp_path / "asked").exists()
    (tmp_path / "sudo").write_text('#!/bin/sh\n[ "$1" != -n ] || shift\nexec "$@"\n')
    assert setup().returncode == 0 and (tmp_path / "asked").read_text().endswith(" libhwy-dev\n")
