"""The tests of one GPU. They run in a worker, which is replaced when it ends or a fault has spoilt its context."""

from __future__ import annotations

import builtins
import time
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pytest

from warpglass.plugin import ids
from warpglass.plugin.simulation import Command, Ending, Simulation

Key = tuple[str, int]  # A worker's id for a test, and how many tests before it have the same.
Phase = Literal["setup", "call", "teardown"]


class SimulatedFile(pytest.File):
    def collect(self) -> list[pytest.Item]:
        raise NotImplementedError("a worker collects this file")


class SimulatedTest(pytest.Item):
    """Stands for a test that a worker holds."""

    runner: Runner
    key: Key
    place: tuple[Path, int | None, str]

    def runtest(self) -> None:
        raise NotImplementedError("a worker runs this test")

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.place


@dataclass
class Collection:
    selected: list[dict[str, Any]] = field(default_factory=list)
    deselected: list[dict[str, Any]] = field(default_factory=list)
    reports: list[pytest.CollectReport] = field(default_factory=list)  # Of the files that failed or were skipped.


@dataclass
class Epilogue:
    """What belongs to no test. Each entry is a GPU and a text."""

    notices: list[tuple[str, str]] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    summaries: list[tuple[str, str]] = field(default_factory=list)
    launched: list[tuple[str, str]] = field(default_factory=list)  # The GPUs that ran a kernel, with no text.


def keys_of(tests: list[dict[str, Any]]) -> list[Key]:
    seen: Counter[str] = Counter()
    keys = []
    for test in tests:
        keys.append((test["nodeid"], seen[test["nodeid"]]))
        seen[test["nodeid"]] += 1
    return keys


def explain(ending: Ending) -> str:
    return ending.words or f"warpglass: the process that runs the tests exited with status {ending.status}"


class Runner:
    def __init__(self, config: pytest.Config, command: Command, orders: dict[str, Any], epilogue: Epilogue) -> None:
        self.config, self.command, self.orders, self.epilogue = config, command, orders, epilogue
        self.gpu: str = orders["gpu"]
        self.simulation: Simulation | None = None
        self.fatal_files: list[str] = []  # To import one ends the worker.
        self.indices: dict[Key, int] = {}
        self.starts = 0

    def start(self) -> Simulation:
        if self.simulation is None:
            # pytest empties the folder that it is given, and that of a worker before may explain a failure.
            self.starts += 1
            basetemp = self.orders["basetemp"] and f"{self.orders['basetemp']}/{self.gpu}-{self.starts}"
            orders = self.orders | {"basetemp": basetemp, "fatal_files": self.fatal_files}
            self.simulation = Simulation(self.command, orders)
        return self.simulation

    def ended(self) -> Ending:
        ending = self.start().wait()
        if self.start().has_launched:
            self.epilogue.launched.append((self.gpu, ""))
        self.simulation = None
        return ending

    def collect(self) -> Collection:
        """A file whose import ends the worker is a collection error, like one that raises."""
        fatal: list[pytest.CollectReport] = []
        while True:
            found, nodeid, path = Collection(reports=list(fatal)), "", ""
            for name, *values in self.start().messages():
                if name == "importing":
                    nodeid, path = values
                elif name == "collect report":
                    found.reports.append(self.rebuild(values[0]))
                elif name == "collected":
                    found.selected, found.deselected = values
                    self.indices = {key: index for index, key in enumerate(keys_of(found.selected))}
                    return found
                elif name != "warning" or self.starts == 1:
                    self.pass_on(name, values, None)
            ending = self.ended()
            if ending.status in (2, pytest.ExitCode.USAGE_ERROR) and not path:
                raise pytest.UsageError(ending.words or f"pytest could not start on {self.gpu}: see above")
            fatal.append(pytest.CollectReport(nodeid, "failed", explain(ending), []))
            if not path or not self.config.option.continue_on_collection_errors:
                return Collection(reports=[*found.reports, fatal[-1]])
            self.fatal_files.append(path)

    def run(self, test: SimulatedTest, following: pytest.Item | None) -> None:
        failures = [] if self.simulation is not None else [report for report in self.collect().reports if report.failed]
        began = time.time()
        if self.simulation is None or test.key not in self.indices:
            why = "\n".join(report.longreprtext for report in failures) or "Give tests the same ids in each process."
            return self.fail(test, "setup", f"warpglass: a new worker did not collect this test.\n{why}", began)

        is_ours = isinstance(following, SimulatedTest) and following.runner is self
        next_index = self.indices.get(following.key) if is_ours else None  # type: ignore[union-attr]
        self.simulation.channel.send("run", self.indices[test.key], next_index)
        phase: Phase = "setup"
        for name, *values in self.simulation.messages():
            if name == "report":
                report = self.rebuild(values[0] | {"nodeid": test.nodeid, "location": test.location})
                if type(report) is pytest.TestReport:  # Not a subtest's.
                    phase = "call" if report.when == "setup" and report.passed else "teardown"
                    began = time.time()
                test.ihook.pytest_runtest_logreport(report=report)
            elif name == "done":
                is_spoilt, reason_to_stop = values
                test.session.shouldstop = test.session.shouldstop or reason_to_stop
                return self.finish(is_spoilt=True) if is_spoilt else None
            else:
                self.pass_on(name, values, test)
        return self.fail(test, phase, explain(self.ended()), began)

    def fail(self, test: SimulatedTest, phase: Phase, words: str, began: float) -> None:
        """Reports for a worker that cannot. Other plugins take a test to be over only after its teardown."""
        now = time.time()
        failed = pytest.TestReport(test.nodeid, test.location, {}, "failed", words, phase, (), now - began, began, now)
        test.ihook.pytest_runtest_logreport(report=failed)
        if phase != "teardown":
            closing = pytest.TestReport(test.nodeid, test.location, {}, "passed", None, "teardown", (), 0, now, now)
            test.ihook.pytest_runtest_logreport(report=closing)

    def finish(self, *, is_spoilt: bool = False) -> None:
        if self.simulation is None:
            return
        self.simulation.channel.send("finish")
        for name, *values in self.simulation.messages():
            self.pass_on(name, values, None)
        ending = self.ended()
        if ending.status != 0 and not is_spoilt:
            self.epilogue.problems.append((self.gpu, explain(ending)))

    def abandon(self) -> None:
        if self.simulation is not None:
            self.epilogue.notices.append((self.gpu, self.simulation.abandon().words))
            self.simulation = None

    def rebuild(self, data: dict[str, Any]) -> Any:
        """JSON has made lists of the tuples."""
        if isinstance(data["longrepr"], list):
            data["longrepr"] = tuple(data["longrepr"])
        for name in {"sections", "user_properties"} & set(data):
            data[name] = list(map(tuple, data[name]))
        return self.config.hook.pytest_report_from_serializable(config=self.config, data=data)

    def pass_on(self, name: str, values: list[Any], test: SimulatedTest | None) -> None:
        if name == "exit":
            self.finish(is_spoilt=True)
            pytest.exit(*values)
        elif name == "notice":
            self.epilogue.notices.append((self.gpu, values[0]))
        elif name == "summary":
            self.epilogue.summaries.append((self.gpu, values[0]))
        elif name == "warning":
            self.warn(*values[:5], test.nodeid if test else values[5])

    def warn(self, *values: Any) -> None:
        """A framework's own class of warning is only named, as this process must not import the framework."""
        kind, words, file, line, when, nodeid = values
        category = getattr(builtins, kind, None) or getattr(pytest, kind, None)
        if not isinstance(category, type) or not issubclass(category, Warning):
            category, words = Warning, f"{kind}: {words}"
        message = warnings.WarningMessage(words, category, file, line)
        record = {"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
        self.config.hook.pytest_warning_recorded.call_historic(kwargs=record)

    def stand_in(self, test: dict[str, Any], key: Key, file: SimulatedFile) -> SimulatedTest:
        name, nodeid = (ids.labelled(test[part], self.gpu) for part in ("name", "nodeid"))
        item = SimulatedTest.from_parent(file, name=name, nodeid=nodeid)
        path, line, domain = test["location"]
        item.runner, item.key = self, key
        item.place = (self.config.rootpath / path, line, ids.labelled(domain, self.gpu))
        for group in test["groups"] if self.config.pluginmanager.has_plugin("xdist") else ():
            item.add_marker(pytest.mark.xdist_group(group))
        if self.config.pluginmanager.has_plugin("timeout"):  # The worker keeps the time.
            item.add_marker(pytest.mark.timeout(0))
        return item
