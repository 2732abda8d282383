"""The pytest that runs on one simulated GPU. It collects as usual, and then runs the tests that it is told to."""

from __future__ import annotations

import io
import os
import socket
import sys
import warnings
from collections.abc import Generator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from warpglass import command, core
from warpglass.plugin import WORKER, gpus, ids
from warpglass.plugin.channel import Channel

SECTION = "warpglass"

# The supervisor distributes, stops early, remembers failures and writes the reports, so a worker must not.
OVERRIDES: dict[str, object] = {
    "cacheclear": False,
    "dist": "no",
    "distload": False,
    "failedfirst": False,
    "htmlpath": None,
    "json_report": False,
    "lf": False,
    "log_file_mode": "a",
    "maxfail": 0,
    "newfirst": False,
    "numprocesses": 0,
    "pastebin": None,
    "report_log": None,
    "stepwise": False,
    "stepwise_reset": False,
    "stepwise_skip": False,
    "sugar": False,
    "tx": [],
    "xmlpath": None,
}


def describe(item: pytest.Item) -> dict[str, object]:
    groups = [
        mark.args[0] if mark.args else mark.kwargs.get("name", "default") for mark in item.iter_markers("xdist_group")
    ]
    return {"nodeid": item.nodeid, "name": item.name, "path": item.path, "location": item.location, "groups": groups}


def is_checked(item: pytest.Item) -> bool:
    choices = (mark.kwargs["check"] for mark in item.iter_markers("warpglass") if "check" in mark.kwargs)
    return bool(next(choices, True))


def as_failure(problem: str) -> pytest.ExceptionInfo[BaseException]:
    try:
        pytest.fail(problem, pytrace=False)
    except pytest.fail.Exception:
        return pytest.ExceptionInfo.from_current()


def describe_unseen(fault: core.StickyError) -> str:
    return (
        f"warpglass: a kernel failed with {fault.name}, and no CUDA call returned that error\n"
        "  cause:  nothing waited for the kernel, so on a card a later test would get its error\n"
        "  remedy: correct the kernel; if the fault is meant, synchronise and expect the error"
    )


class Worker:
    def __init__(self, channel: Channel, orders: dict[str, Any]) -> None:
        self.__name__ = WORKER
        self.channel, self.orders, self.gpu = channel, orders, orders["gpu"]
        self.config: pytest.Config
        self.deselected: list[pytest.Item] = []
        self.fault: core.StickyError | None = None  # With one, this process can run no further test.
        self.problem = self.notices = ""  # Of the phase that has just run.
        self.has_served = False

    def examine(self, *, check: bool = True, wait: bool = True) -> tuple[str, str]:
        """What must fail the test, and what merely explains an error code, since the last call."""
        fault = core.checkpoint() if wait and self.fault is None else None
        found = command.ask(check=check)
        has_failed, words = found["failed"], found["text"].strip()
        if found["launched"]:
            self.channel.send("launched")
        self.fault = self.fault or fault
        if fault is not None and not fault.was_returned:
            return f"{words}\n{describe_unseen(fault)}".lstrip(), ""
        return (words, "") if has_failed else ("", words)

    def send_report(self, name: str, report: pytest.TestReport | pytest.CollectReport) -> None:
        self.channel.send(name, self.config.hook.pytest_report_to_serializable(config=self.config, report=report))

    # Starting

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        self.config = config
        vars(config.option).update({name: value for name, value in OVERRIDES.items() if name in config.option})
        config.option.basetemp = self.orders["basetemp"]
        if self.orders["workerinput"] is not None:
            vars(config).update(workerinput=self.orders["workerinput"], workeroutput={})
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        plugins = config.pluginmanager
        for name in ("lfplugin", "nfplugin"):
            if plugins.has_plugin(name):
                plugins.unregister(name=name)
        # The reporter loses its hooks, and stays for pdb, live logs and --setup-show to write through.
        if plugins.has_plugin("terminalreporter"):
            reporter = plugins.unregister(name="terminalreporter")
            vars(reporter).update({name: None for name in dir(reporter) if name.startswith("pytest_")})
            plugins.register(reporter, "terminalreporter")

    # Collecting

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool | None:
        arguments = [ids.split_label(argument, self.orders["gpus"]) for argument in self.config.args]
        self.config.args[:] = [argument for argument, gpu in arguments if gpu in (None, self.gpu)]
        return True if arguments and not self.config.args else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if not isinstance(collector, pytest.File):
            return (yield)
        self.examine_import(None)
        self.channel.send("importing", collector.nodeid, collector.path)
        report = yield
        self.examine_import(report)
        self.channel.send("importing", "", "")
        return report

    @pytest.hookimpl(specname="pytest_make_collect_report", tryfirst=True)
    def pytest_pass_over_fatal_file(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        is_fatal = str(collector.path) in self.orders["fatal_files"]
        return pytest.CollectReport(collector.nodeid, "passed", None, []) if is_fatal else None

    def examine_import(self, report: pytest.CollectReport | None) -> None:
        """With no report, it is conftest.py that has run."""
        problem, notices = self.examine()
        if self.fault is not None:
            self.channel.send("abort", problem or notices or f"warpglass: a kernel failed with {self.fault.name}")
            os._exit(0)
        if notices:
            self.channel.send("notice", notices)
        if problem and report is None:
            self.send_report("collect report", pytest.CollectReport("", "failed", problem, []))
        elif problem and report is not None:
            report.longrepr = f"{problem}\n\n{report.longrepr}" if report.failed else problem
            report.outcome, report.result = "failed", []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.send_report("collect report", report)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.extra_keyword_matches.add(ids.labelled(item.name, self.gpu))
        for mark in list(item.iter_markers("warpglass")):
            if set(mark.kwargs) - {"check"} or not all(isinstance(name, str) for name in mark.args):
                raise pytest.UsageError(f'{item.nodeid}: write its marker as warpglass("h100", "a100", check=False)')
            try:
                allowed = [gpus.find(name).id for name in mark.args]
            except pytest.UsageError as error:
                raise pytest.UsageError(f"in the marker of {item.nodeid}:\n{error}") from None
            if allowed and self.gpu not in allowed:
                item.add_marker(pytest.mark.skip(f"only for {', '.join(allowed)}"), append=False)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.deselected += items

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.examine_import(None)
        self.channel.send("collected", list(map(describe, session.items)), list(map(describe, self.deselected)))
        while (order := self.channel.receive()) is not None and order[0] == "run":
            item, following = (None if index is None else session.items[index] for index in order[1:])
            self.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            self.channel.send("done", self.fault is not None, session.shouldstop or session.shouldfail)
        self.has_served = True
        return True

    def watch(self, item: pytest.Item, *, wait: bool) -> Generator[None, object, object]:
        """It waits while output is still captured, so that a kernel's printf belongs to the test."""
        __tracebackhide__ = True
        try:
            result = yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException:
            self.problem, self.notices = self.examine(check=is_checked(item), wait=wait)
            raise
        self.problem, self.notices = self.examine(check=is_checked(item), wait=wait)
        return result

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        return (yield from self.watch(item, wait=False))  # To wait would hide a race between a fixture and its test.

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        return (yield from self.watch(item, wait=True))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        return (yield from self.watch(item, wait=True))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        problem, notices, self.problem, self.notices = self.problem, self.notices, "", ""
        # As an exception, the problem is one that xfail can expect.
        failure = as_failure(problem) if problem else None
        if failure is not None and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            call.excinfo = failure
        report = yield
        if failure is not None and call.excinfo is not failure:
            if report.failed and hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection(SECTION, problem)  # type: ignore[union-attr]
            elif report.failed:
                report.longrepr = f"{report.longrepr}\n\n{problem}"
            elif not hasattr(report, "wasxfail"):
                report.outcome, report.longrepr = "failed", problem
        if notices:
            report.sections.append((SECTION, notices))
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        if reporter is not None:  # This comes first, as the hook is also what fails a test for its subtests.
            category = self.config.hook.pytest_report_teststatus(report=report, config=self.config)[0]
            reporter.stats.setdefault(category, []).append(report)
        self.send_report("report", report)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str, nodeid: str) -> None:
        words = [warning_message.category.__name__, str(warning_message.message)]
        self.channel.send("warning", *words, warning_message.filename, warning_message.lineno, when, nodeid)

    # Ending

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        reason = getattr(excinfo.value, "msg", None) or f"{excinfo.typename} {excinfo.value}".strip()
        self.channel.send("exit", reason, getattr(excinfo.value, "returncode", None))

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.channel.send("abort", f"pytest failed in its worker:\n{excrepr}")
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None, object, object]:
        if self.fault is not None:  # The fixtures that are left can only fail as they end.
            sys.stderr = io.StringIO()
        result = yield
        if session.exitstatus not in (exitstatus, 0):
            self.channel.send("abort", f"a hook set the exit status to {int(session.exitstatus)}")
        if self.has_served and not self.config.option.no_summary:
            self.channel.send("summary", self.summary_of_conftests(exitstatus))
        return result

    def summary_of_conftests(self, exitstatus: int) -> str:
        """The supervisor has every other plugin, and writes their summaries itself."""
        plugins = self.config.pluginmanager
        quiet = plugins.get_plugin("terminalreporter")
        if quiet is None:
            return ""
        page = io.StringIO()
        reporter = type(quiet)(self.config, page)
        reporter.stats = quiet.stats
        others = [
            plugin
            for plugin in plugins.get_plugins()
            if not isinstance(plugin, ModuleType) or Path(plugin.__file__ or "").name != "conftest.py"
        ]
        summarise = plugins.subset_hook_caller("pytest_terminal_summary", others)
        summarise(terminalreporter=reporter, exitstatus=exitstatus, config=self.config)
        return page.getvalue().rstrip()


def serve(descriptor: int) -> int:
    with socket.socket(fileno=descriptor) as end:
        channel = Channel(end)
        message = channel.receive()
        if message is None:
            return 0
        orders = message[1]
        sys.argv[:] = orders["argv"]
        worker = Worker(channel, orders)
        status = pytest.main(orders["arguments"], plugins=[*orders["plugins"], worker])
        return 0 if worker.has_served else int(status)
