"""Makes each fuzz target's first inputs, from the project's own programs and files."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import re
import struct
import subprocess
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SMALL_PROGRAM = ROOT / "tests/unit/kernels.cu"
DEBUGGED = [ROOT / f"tests/end_to_end/debugged/{name}.cu" for name in ("structures", "memories")]
# In the order in which kernels.cpp numbers them.
ARCHITECTURES = ("90a", "75", "80", "89", "100", "120")
PROGRAMS = {
    "90a": "exact/tma_mbarrier exact/wgmma exact/cluster_shared_memory exact/textures exact/warp_collectives"
    " exact/integer_atomics exact/conversions exact/half_arithmetic exact/simd_video exact/mma_ldmatrix"
    " exact/cp_async_pipeline exact/device_calls exact/printf_and_heap exact/local_memory exact/shared_barriers"
    " exact/fp64_arithmetic exact/fp8_conversions features/tma_im2col features/tma_reduce_multicast"
    " features/wgmma_sparse features/surfaces features/texture_kinds features/cluster_messages features/divergent_sync",
    "75": "exact/integer_atomics exact/shared_barriers exact/divergence",
    "80": "exact/mma_rounding exact/cp_async_pipeline",
    "120": "exact/int64_arithmetic exact/warp_collectives exact/textures exact/conversions",
}
LONGEST_KERNEL = 120
INSTRUCTION = re.compile(r"^\s*/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", re.MULTILINE)


class Tools:
    def __init__(self, nvcc: Path, nvdisasm: Path, folder: Path) -> None:
        self.nvcc, self.nvdisasm, self.folder = nvcc, nvdisasm, folder

    def compile(self, source: Path, *flags: str) -> bytes:
        output = self.folder / "output"
        common = ["-std=c++17", "-w", "--extended-lambda", f"-I{ROOT}/tests/programs"]
        subprocess.run([str(self.nvcc), *common, *flags, str(source), "-o", str(output)], check=True)
        return output.read_bytes()

    def listing(self, cubin: bytes, *flags: str) -> str:
        (self.folder / "cubin").write_bytes(cubin)
        command = [str(self.nvdisasm), "--print-code", *flags, str(self.folder / "cubin")]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def functions_in(listing: str) -> Iterator[list[str]]:
    """Each function's instructions, with offsets in place of labels, as nvdisasm prints bare code."""
    for section in listing.split("\t.section\t")[1:]:
        lines: list[str] = []
        labels: dict[str, int] = {}
        for line in section.splitlines():
            if line.endswith(":"):
                labels[line[:-1]] = 16 * len(lines)
            lines += INSTRUCTION.findall(line)
        text = re.sub(r'\s*\(\*".*"\*\)', "", "\n".join(lines))
        for name in set(re.findall(r"`\((.*?)\)", text)):
            text = text.replace(f"`({name})", hex(labels.get(name, 0)))
        yield [line for line in text.splitlines() if line != "NOP"]


def alone(instruction: str) -> list[str]:
    """A kernel that reaches this one instruction, with a pointer in each register that holds a wide address."""
    lines = ["LDC R1, c[0x0][0x28]", "S2R R0, SR_TID.X"]
    lines += [f"LDC.64 {register}, c[0x0][0x210]" for register in re.findall(r"\[(R\d+)\.64", instruction)]
    return [*lines, re.sub(r"^@\S+ ", "", instruction), "EXIT"]


def kernels(tools: Tools) -> Iterator[bytes]:
    forms = set()
    for architecture, programs in PROGRAMS.items():
        for program in programs.split():
            cubin = tools.compile(ROOT / f"tests/programs/{program}.cu", "-cubin", f"-arch=sm_{architecture}")
            for function in functions_in(tools.listing(cubin, "--no-dataflow")):
                chosen = [function] if len(function) <= LONGEST_KERNEL else []
                for instruction in function:
                    form = re.sub(r"^@\S+ |\.reuse|-?0x[0-9a-f]+|(?<=[RPB])(\d+|Z|T)\b| [-+]?\d\S*", "", instruction)
                    if form not in forms:
                        forms.add(form)
                        chosen.append(alone(instruction))
                shape = f"{ARCHITECTURES.index(architecture)}{4 if 'wgmma' in program else 0}0{int('clus' in program)}"
                yield from ("\n".join([shape, *lines]).encode() for lines in chosen)


def bundle(kind: int, payload: bytes) -> bytes:
    header = b"OXIDEART" + struct.pack("<HHIHHHHQ", 2, 32, 88 + len(payload), 2, 5, 1, 1, 0) + b"mesm_89"
    items = struct.pack("<HHIIIQ", kind, 0, 88, len(payload), 0, 0) + struct.pack("<HHQIQ", 1, 0, 0, 87, 1)
    return header + items + b"k" + payload


def archive(name: str, content: bytes) -> bytes:
    def member(title: str, data: bytes) -> bytes:
        return f"{title:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)

    return b"!<arch>\n" + member("//", f"{name}/\n".encode()) + member("/0", content)


def packages(name: str, content: bytes) -> Iterator[bytes]:
    yield gzip.compress(content, mtime=0)
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo(name), content, method)
        yield packed.getvalue()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    yield packed.getvalue()
    yield archive("data.tar.gz", gzip.compress(packed.getvalue(), mtime=0))


def binaries(tools: Tools) -> dict[str, Iterable[bytes]]:
    def small(*flags: str) -> bytes:
        return tools.compile(SMALL_PROGRAM, "-arch=sm_89", *flags)

    fat = [small("-fatbin", f"--compress-mode={mode}") for mode in ("none", "speed", "size")]
    objects, ptx = [small("-c"), small("-dc")], small("-ptx")
    cubins = [small("-cubin", "-lineinfo")]
    for program, architecture in (("module_variables", 90), ("printf_and_heap", 120), ("cluster_shared_memory", 90)):
        cubins.append(tools.compile(ROOT / f"tests/programs/exact/{program}.cu", "-cubin", f"-arch=sm_{architecture}"))
    debugged = [tools.compile(path, "-cubin", "-G") for path in DEBUGGED]
    listing = tools.listing(cubins[0], "--print-line-info").replace("collatz", "k")
    return {
        "elf": objects + cubins[:1],
        "archive": [archive("a_name_that_is_too_long.o", each) for each in objects],
        "fat_binary": fat,
        "cubin": cubins,
        "module": cubins,
        "variables": debugged,
        "lines": [cubins[0], *debugged],
        "program": [tools.compile(SMALL_PROGRAM, "-arch=sm_89", "-shared", "-Xcompiler=-fPIC", "-cudart=none")],
        "ptx": [ptx, tools.compile(ROOT / "tests/end_to_end/audited.cu", "-ptx", "-arch=sm_75")],
        "bundle": [bundle(0x100, ptx), bundle(0x110, b"; IR"), bundle(0x200, cubins[0])],
        "embedded": [b"data\0" + each + b"more" for each in (ptx, cubins[0], *fat)],
        "package": [ptx, fat[2], *packages("lib/k.fatbin", fat[2]), *packages("k.ptx", ptx)],
        "listing": [
            *(f"\t.section\t{part}".encode() for part in listing.split("\t.section\t")[1:]),
            b"0x10\nmain\n/tmp/a.cudafe1.cpp:12\n/src/a.cu:\na.cu 12 0x10\n",
        ],
    }


def texts() -> dict[str, Iterable[bytes]]:
    totals = {"launches": 2, "duration_ns": 6080.5, "instructions": 9, "sectors": 4, "shared_wavefronts": 0}
    baseline = {"format": "warpglass baseline", "version": 1, "warpglass": "0.1.0", "caches": "warm", "gpus": ["H100"]}
    message = {"kind": "stop", "time": 1, "command": "app", "what": "a", "cause": "b", "remedy": "c"}
    return {
        "gpu_profile": [
            b"base = 'l4'\nsm_count = 2\n",
            *map(Path.read_bytes, ROOT.glob("src/machine/gpus/profiles/*.toml")),
        ],
        "fleet": [(ROOT / "examples/fleet.toml").read_bytes()],
        "suppressions": [b"global-race scan # Any value.\r\nleak third_party/*\n* scan.cu:40\n"],
        "baseline": [json.dumps({**baseline, "kernels": {"vadd": totals}}).encode()],
        "names": [b"_ZN3cub17CUB_200700_890_NS4scanILi4EfJijEEEvPT0_DpT1_\nscan<*>", b"__nv_static_3__a_Z1kPf\n?"],
        "settings": [b"gRTX 4090", b"asm_90a", b"r550.54.14", b"dh100,t4", b"tk:2=f32", b"v1,GPU-f6", b"v0000:01:00.0"],
        "expression": [b"*(@shared half (*)[4])x@2", b"ab[1].y > 1e3f ? -'a' : sizeof(int) << $1", b"a.cu:12"],
        "adapter": [b'Content-Length: 57\r\n\r\n{"seq":1,"type":"request","command":"a","arguments":{}}  ' * 2],
        "source": map(Path.read_bytes, DEBUGGED),
        "record": [bytes([kind]) + b"\1\0\0\0" * 64 for kind in range(14)],
        "spool": [json.dumps(message).encode() + b"\n", b"\5\0\0\0" + bytes(32)],
        "cache": [bytes(47)],
    }


def write_seeds(tools: Tools, corpus: Path) -> None:
    programs = list(kernels(tools))
    seeds = {**binaries(tools), **texts(), "kernel": programs, "sass": [each.split(b"\n")[-2] for each in programs]}
    for target, inputs in seeds.items():
        (corpus / target).mkdir(parents=True, exist_ok=True)
        for content in inputs:
            (corpus / target / hashlib.sha1(content).hexdigest()).write_bytes(content)
