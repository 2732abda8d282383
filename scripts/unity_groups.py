#!/usr/bin/env python3
"""Sorts source files into groups that can each be compiled as one file, and prints a CMake list of each one's group.

Files of one folder go together unless a name that is private to one means something else in the other, so a clash costs
only time: about a second for each further group.
"""

import argparse
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
MOST_LINES = 4800  # Of a group, which bounds the compiler's memory.

IGNORED = re.compile(r"""//.*|/\*(?s:.*?)\*/|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])+'""")
DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.MULTILINE)
TOKEN = re.compile(r"namespace[\w: ]*\{|template <[^>]*>|::|\w+|\S")
NAME = re.compile(
    r"(?!(const|noexcept|final|static_assert|alignas|decltype|requires|operator|(WG|HWY)_\w+)$)[a-zA-Z]\w*"
)
ALIAS = re.compile(r"^using (\w+) = (.*);$", re.MULTILINE)


def declarations(text: str) -> dict[str, bool]:
    """The names at namespace scope, each with whether an unnamed namespace holds it."""
    tokens = ["", *TOKEN.findall(DIRECTIVE.sub("", IGNORED.sub(" ", text))), ""]
    names: dict[str, bool] = {}
    namespaces: list[str] = []
    depth = 0
    opener = ""  # The "=" or ":" before an initialiser or a list of bases, in which nothing is declared.
    for before, token, after in zip(tokens, tokens[1:], tokens[2:]):
        if token.startswith("namespace") and token.endswith("{"):
            namespaces.append(token)
        elif token in ("(", "{", "["):
            depth += 1
        elif token in (")", "}", "]") and depth > 0:
            depth -= 1
            if depth == 0 and token == "}" and after not in (",", "{"):
                opener = ""
        elif token == "}" and namespaces:
            namespaces.pop()
        elif depth > 0:
            continue
        elif token == ";" or (token == "," and opener == "="):
            opener = ""
        elif token in ("=", ":"):
            opener = opener or token
        elif not opener and before not in ("::", "<") and after in tuple("({[=,;:") and NAME.fullmatch(token):
            names[token] = "namespace {" in namespaces
    return names


@cache
def read(path: Path) -> tuple[dict[str, bool], list[Path]]:
    text = path.read_text()
    included = [SOURCE / name for name in re.findall(r'^#include "(.+[.]h)"', text, re.MULTILINE)]
    return declarations(text), [header for header in included if header.exists()]


def names_in_headers(path: Path) -> set[str]:
    headers, waiting = set(), list(read(path)[1])
    while waiting:
        if (header := waiting.pop()) not in headers:
            headers.add(header)
            waiting += read(header)[1]
    return {name for header in headers for name in read(header)[0]}


@dataclass
class Group:
    name: str
    private: set[str]
    visible: set[str]
    aliases: set[tuple[str, str]]  # One may be repeated.
    lines: int

    def can_take(self, other: "Group") -> bool:
        clashes = (self.private & other.visible) | (other.private & self.visible)
        clashes -= {name for name, _ in self.aliases & other.aliases}
        return not clashes and self.lines + other.lines <= MOST_LINES


def group_of(path: Path, groups: list[Group], has_one_width: bool) -> str:
    text = path.read_text()
    if has_one_width:  # Highway then has no need to include the file again.
        text = re.sub(r"^#\w+ HWY_TARGET_INCLUDE.*", "", text, flags=re.MULTILINE)
    # Nothing ends a library's macro or a using-directive.
    if re.search(r"^(#define (?!WG_)|#undef|using namespace (?!std::\w*literals))", text, re.MULTILINE):
        return "alone"
    declared, public = read(path)[0], names_in_headers(path)
    private = {name for name, is_unnamed in declared.items() if is_unnamed or name not in public}
    name = f"{path.parent.name}_{len(groups)}"
    own = Group(name, private, public | set(declared), set(ALIAS.findall(text)), text.count("\n"))
    for group in groups:
        if group.can_take(own):
            group.private |= own.private
            group.visible |= own.visible
            group.aliases |= own.aliases
            group.lines += own.lines
            return group.name
    groups.append(own)
    return own.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-width", default="", help="the only vector width that is built, if there is just one")
    parser.add_argument("sources", nargs="+", type=Path)
    options = parser.parse_args()
    folders: dict[Path, list[Group]] = {}
    paths = [source.resolve() for source in options.sources]
    groups = [group_of(path, folders.setdefault(path.parent, []), bool(options.one_width)) for path in paths]
    print(";".join(groups), end="")


if __name__ == "__main__":
    main()
