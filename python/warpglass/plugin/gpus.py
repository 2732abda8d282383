"""The GPUs that a user names, as the command knows them."""

from __future__ import annotations

import functools
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from warpglass.launcher import COMMAND


@dataclass(frozen=True)
class Gpu:
    id: str
    name: str
    compute_capability: tuple[int, int]
    spelling: str  # What `--gpu` takes: the id, or the path of a profile.


def ask_command(*spellings: str) -> list[Gpu]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "gpus.json")
        command = [COMMAND, "gpus", "--json", str(answer), *(["--", *spellings] if spellings else [])]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise pytest.UsageError(done.stderr.rstrip())
        profiles = json.loads(answer.read_text())["gpus"]
    found = []
    for profile, spelling in zip(profiles, spellings or [profile["id"] for profile in profiles]):
        major, minor = map(int, profile["compute_capability"].split("."))
        found.append(Gpu(profile["id"], profile["name"], (major, minor), spelling))
    return found


@functools.cache
def find(spelling: str) -> Gpu:
    return ask_command(spelling)[0]


def from_list(listed: str, folder: Path) -> list[Gpu]:
    """Each GPU once, in the user's order. Profile files are named from `folder`."""
    spellings = [part.strip() for part in listed.split(",")]
    if not all(spellings):
        raise pytest.UsageError(f"--warpglass={listed} lacks the name of a GPU. Write it as --warpglass=h100,t4.")
    chosen: dict[str, Gpu] = {}
    for spelling in spellings:
        is_file = ("/" in spelling or spelling.endswith(".toml")) and (folder / spelling).is_file()
        for gpu in ask_command() if spelling == "all" else [find(str(folder / spelling) if is_file else spelling)]:
            first = chosen.setdefault(gpu.id, gpu)
            if first.spelling != gpu.spelling and "/" in first.spelling + gpu.spelling:
                raise pytest.UsageError(
                    f"{first.spelling} and {gpu.spelling} both have the id {gpu.id}, which tests are named by. "
                    "Give each profile an id of its own."
                )
    return list(chosen.values())
