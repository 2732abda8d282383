"""Puts each question on standard input to cuSOLVER, and prints it with the answer.

A question names a routine and the arguments that differ from the usual ones, as in "Dpotrf uplo=1 A=indefinite". The
answer has the statuses of the routine's bufferSize call and of the routine, and then each buffer that has changed.
cusolver_answers.txt has what cuSOLVER 12.0.4 answered on an H200, with a "!" where the stand-in differs.
"""

import ctypes
import math
import random
import struct
import sys
from ctypes import byref, c_double, c_float, c_int64, c_void_p

from cusolver_routines import COMPLEX_NAMES, ROUTINES, USUAL

runtime, solver = ctypes.CDLL("libcudart.so.13"), ctypes.CDLL("libcusolver.so.12")
DATA_TYPES = {"S": 0, "D": 1, "C": 4, "Z": 5}
FORMATS = {0: ("f", 1), 1: ("d", 1), 4: ("f", 2), 5: ("d", 2), "int": ("i", 1), "long": ("q", 1)}
WORKSPACE, HOST_WORKSPACE, SLOT, UNSET, COPY = 1 << 26, 1 << 22, 1 << 17, 77, 4
PIVOTS = {"rows": [3, 2, 5, 4, 5, 6], "lower": [2, -4, -4, 5, 5], "upper": [1, -1, -1, 2, 3], "unset": [UNSET] * 8}


def made(create, *arguments):
    handle = c_void_p()
    assert create(byref(handle), *arguments) == 0
    return handle


def numbers_for(name, kind, side, parts):
    """Two matrices of `side` rows. A flaw is in the third column of the first."""
    draw = random.Random(name)
    numbers = [int(draw.random() * 2048 - 1024) / 1024 for _ in range(2 * side * side * parts)]
    for member in range(2):
        for i in range(side):
            at = (member * side * side + i * side + i) * parts
            if kind != "general":
                numbers[at : at + parts] = [numbers[at] + (20 * (i * 3 % side + 1) if kind == "graded" else side), 0][
                    :parts
                ]
    third = (2 * side + 2) * parts
    if kind == "singular":
        for i in range(side):
            for at in ((2 * side + i) * parts, (i * side + 2) * parts):
                numbers[at : at + parts] = [0] * parts
    numbers[third] = {"indefinite": -side, "nan": math.nan, "inf": math.inf}.get(kind, numbers[third])
    return [0] * len(numbers) if kind == "zero" else numbers


class Buffer:
    def __init__(self, address, data_type, numbers):
        self.address, (letter, self.parts) = address, FORMATS[data_type]
        self.layout, self.before = struct.Struct(f"{len(numbers)}{letter}"), numbers
        runtime.cudaMemcpy(c_void_p(address), self.layout.pack(*numbers), c_int64(self.layout.size), COPY)

    def read(self):
        content = ctypes.create_string_buffer(self.layout.size)
        runtime.cudaMemcpy(content, c_void_p(self.address), c_int64(self.layout.size), COPY)
        return self.layout.unpack(content)


class Call:
    def __init__(self, session, question):
        self.session, self.buffers, self.results = session, {}, {}
        self.name, *changes = question.split()
        letter, stem = self.name[0], self.name[1:]
        is_generic = letter in "XI"
        self.routine = ROUTINES[self.name if is_generic else "?" + stem[1:] if stem[0].isupper() else stem]
        self.given = USUAL | self.routine.usual | dict(change.split("=") for change in changes)
        self.type = DATA_TYPES[self.given["type"] if is_generic else letter]
        if letter in "CZ" and stem[:2] in COMPLEX_NAMES and stem != "sytrf":
            self.name = letter + COMPLEX_NAMES[stem[:2]] + stem[2:]
        self.size, self.host_size = c_int64(-1), c_int64(0)

    def type_of(self, name):
        is_real = name in ("S", "W", "D", "E", "rwork") and self.name != "Xgeev"
        usual = self.type | 4 if (name, self.name) == ("W", "Xgeev") else self.type & 1 if is_real else self.type
        return int(self.given.get(f"t{name}", usual))

    def buffer(self, name):
        if name not in self.buffers:
            kind, data_type = self.given.get(name, "general"), self.type_of(name)
            if name == "info":
                data_type, numbers = "int", [UNSET] * 3
            elif name == "ipiv":
                data_type, numbers = "long" if self.name[0] == "X" else "int", PIVOTS[kind]
            else:
                data_type = data_type if data_type in FORMATS else self.type
                numbers = numbers_for(name, kind, int(self.given["ld"]), FORMATS[data_type][1])
            self.buffers[name] = Buffer(self.session.slots + SLOT * len(self.buffers), data_type, numbers)
        return self.buffers[name]

    def settings(self, name):
        """An object of settings, changed by what the question has after the names of its setters."""
        create, prefix = {
            "params": ("CreateParams", None),
            "syevj": ("CreateSyevjInfo", "XsyevjSet"),
            "gesvdj": ("CreateGesvdjInfo", "XgesvdjSet"),
            "irs": ("IRSParamsCreate", "IRSParamsSet"),
            "infos": ("IRSInfosCreate", None),
        }[name]
        handle = made(solver[f"cusolverDn{create}"])
        for setter, value in self.given.items():
            if prefix and setter[0] == "." and value != "unset":
                solver[f"cusolverDn{prefix}{setter[1:]}"](handle, int(value))
        return handle

    def arguments(self, word):
        value = self.given.get(word.lstrip("*&"))
        real = c_double if self.type & 1 else c_float
        room = WORKSPACE // 16 if self.size.value < 0 else self.size.value
        if value == "null":
            return [None]
        if word == "handle":
            return [self.session.handle]
        if word in ("params", "syevj", "gesvdj", "irs", "infos"):
            return [self.settings(word)]
        if word in ("size", "sizes"):
            self.size.value = 0
            return [byref(self.size), byref(self.host_size)][: len(word) - 3]
        if word == "work":
            return [c_void_p(self.session.workspace)]
        if word == "lwork":
            return [c_int64(int(value or room))]
        if word == "host":
            return [self.session.host_workspace, c_int64(self.host_size.value)]
        if word in ("vl", "vu"):
            return [byref(real(float(value))) if self.name[0] == "X" else real(float(value))]
        if word[0] == "&":
            return [self.results.setdefault(word[1:], ((c_double if "norm" in word else ctypes.c_int) * 2)(UNSET))]
        if word[0] == "*":
            members = self.buffer(word[1:])
            pointers = [members.address, members.address + members.layout.size // 2]
            return [c_void_p(Buffer(members.address + SLOT - 16, "long", pointers).address)]
        if word[0] == "t" and word[1].isupper():
            return [self.type_of(word[1:])]
        if word[0].isupper() or word in ("info", "ipiv", "rwork"):
            return [c_void_p(self.buffer(word).address)]
        if word.startswith(("ld", "stride")) and value is None:
            return [c_int64(int(self.given["ld"]) ** (1 if word[0] == "l" else 2))]
        return [c_int64(ord(value) if str(value).isalpha() else int(value))]

    def make(self, suffix, words):
        arguments = [argument for word in ["handle", *words] for argument in self.arguments(word)]
        runtime.cudaDeviceSynchronize()
        if suffix or "captured" not in self.given:
            return [solver[f"cusolverDn{self.name}{suffix}"](*arguments)]
        stream, graph = self.session.stream, c_void_p()
        runtime.cudaStreamBeginCapture(stream, 0)
        statuses = [solver[f"cusolverDn{self.name}"](*arguments), runtime.cudaStreamEndCapture(stream, byref(graph))]
        if statuses == [0, 0]:
            runtime.cudaGraphLaunch(made(runtime.cudaGraphInstantiate, graph, c_int64(0)), stream)
        return statuses

    def run(self):
        statuses = self.make("_bufferSize", self.routine.sizing) if self.routine.sizing else []
        if any(statuses):
            self.size.value = -1
        statuses += self.make("", self.routine.words)
        assert runtime.cudaDeviceSynchronize() == 0
        buffers = {name: (each.before, each.read(), each.parts) for name, each in self.buffers.items()}
        return statuses, {name: list(result) for name, result in self.results.items()}, buffers


class Session:
    def __init__(self):
        self.handle, self.stream = made(solver.cusolverDnCreate), made(runtime.cudaStreamCreate)
        solver.cusolverDnSetStream(self.handle, self.stream)
        self.workspace = made(runtime.cudaMalloc, c_int64(WORKSPACE)).value
        self.slots = made(runtime.cudaMalloc, c_int64(12 * SLOT)).value
        self.host_workspace = ctypes.create_string_buffer(HOST_WORKSPACE)


def vectors_in(call, name, found):
    """The rows and columns of a buffer that hold vectors."""
    given, words = call.given, call.routine.words
    m, n = int(given["m" if "m" in words else "n"]), int(given["n"])
    job = str(given.get({"U": "jobu", "V": "jobvt"}.get(name) if "jobu" in words else "jobz")).upper()
    if "jobu" in words and name == "A":
        return (m if given["jobu"] == "O" else n if given["jobvt"] == "O" else 0), n
    if job not in ("1", "A", "S") or (name == "U" and "jobvl" in words):
        return 0, 0
    return m if name == "U" else n, found if "&meig" in words else int(given["k"]) if "k" in words else min(m, n)


def summary(call, name, before, after, parts, found):
    """A weighted sum of what is defined, and the size by which to judge its rounding."""
    mark = call.routine.marks.get(name)
    if mark == "~" or (name == "A" and "jobu" in call.routine.words):
        (rows, columns), step = (
            vectors_in(call, name, found),
            int(call.given.get(f"ld{name.lower()}", call.given["ld"])),
        )
        places = [(column * step + row) * parts for column in range(columns) for row in range(rows)]
        terms = [after[at] if "signed" in call.given else math.hypot(*after[at : at + parts]) for at in places]
    else:
        terms = [] if mark else [now - then for then, now in zip(before, after)][: found if name == "W" else None]
    terms = [term * (i % 11 + 1) for i, term in enumerate(terms)]
    return [f"{name}={sum(terms):.7g}/{math.hypot(*terms):.3g}"] if any(terms) else []


def answer(call, statuses, results, buffers):
    words = [str(status) for status in statuses]
    infos = [info for info in buffers.pop("info", [[], []])[1] if info != UNSET]
    words += [f"info={infos[0]}" if statuses[-1] else f"info={','.join(map(str, infos))}"] if infos else []
    if any(statuses) or min(infos, default=0) < 0:
        return " ".join(words)
    found = results["meig"][0] if "meig" in results else None
    words += [f"meig={found}"] * (found is not None)
    flaws = {call.given.get(name) for name in "AB"} - {None, "positive", "graded"}
    if flaws & {"singular", "zero"} and "iterations" in results:
        words.append(f"iterations={results['iterations'][0]}")
    for name, content in {} if flaws else buffers.items():
        words += summary(call, name, *content, found)
    return " ".join(words)


if __name__ == "__main__":
    session = Session()
    for line in sys.stdin:
        question = line.partition(" -> ")[0].strip()
        call = Call(session, question)
        print(question, "->", answer(call, *call.run()), flush=True)
