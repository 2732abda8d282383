"""The pytest that the user started. It imports neither tests nor conftest.py, and reports what its workers do.

Under pytest-xdist, each of that plugin's workers is a supervisor in turn, on whichever machine it runs.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from warpglass.plugin import SUPERVISOR, coverage, gpus, settings
from warpglass.plugin.runner import Collection, Epilogue, Runner, SimulatedFile, SimulatedTest, keys_of
from warpglass.plugin.worker import SECTION

# The workers have applied all other choices of tests, and to apply a plugin's twice could drop some.
SELECTING_MODULES = ("_pytest.main", "_pytest.cacheprovider", "_pytest.stepwise", "xdist", "__channelexec__")
NOTHING_CHECKED = (
    "warpglass: no test launched a kernel, so nothing was checked\n"
    "  remedy: see whether the tests skipped their GPU work, or put --allow no-launch in warpglass_options"
)


def take_over(config: pytest.Config, parser: pytest.Parser, arguments: list[str], wanted: str) -> None:
    """Before conftest.py would be loaded."""
    early = config.known_args_namespace
    is_from_file = early.warpglass is None and config.inipath is not None
    chosen = gpus.from_list(wanted, config.inipath.parent if is_from_file else config.invocation_params.dir)  # type: ignore[union-attr]
    settings.validate(config)
    early.noconftest = True
    early.capture = "no"  # Workers inherit the terminal, and capture for themselves.
    # Options that conftest.py adds are unknown here. The workers get them, and refuse any that nobody knows.
    unknown = parser.parse_known_and_unknown_args(arguments)[1]
    arguments[:] = [argument for argument in arguments if argument not in unknown]
    config.pluginmanager.register(Supervisor(config, chosen), SUPERVISOR)


def module_of(plugin: object) -> str:
    return str(getattr(plugin, "__name__", None) or type(plugin).__module__)


class Supervisor:
    def __init__(self, config: pytest.Config, chosen: list[gpus.Gpu]) -> None:
        self.config, self.gpus = config, chosen
        self.runners: list[Runner] = []
        self.epilogue = Epilogue()
        self.coverage = coverage.Coverage(config) if coverage.is_wanted(config.known_args_namespace) else None
        self.coverage_table = ""
        self.outcomes: set[str] = set()  # Of tests, and of the files that were not collected.

    def pytest_report_header(self) -> str:
        checked = ", with check" if settings.checks(self.config) else ""
        return f"warpglass: simulating {', '.join(gpu.id for gpu in self.gpus)}{checked}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # As with options, conftest.py may declare settings, and the workers judge them.
        for key in getattr(self.config, "_get_unknown_ini_keys", list)():
            self.config._parser.addini(key, "")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool | None:
        if self.config.pluginmanager.has_plugin("dsession"):
            return None
        for gpu in self.gpus:
            orders = settings.orders(self.config, gpu, self.gpus)
            command = settings.command(self.config, gpu, self.coverage.folder if self.coverage else None)
            self.runners.append(Runner(self.config, command, orders, self.epilogue))
        # The first goes alone, so that a mistake in the arguments is reported once.
        collections = [self.runners[0].collect()]
        for runner in self.runners[1:]:
            runner.start()
        collections += [runner.collect() for runner in self.runners[1:]]

        self.announce(session, collections)
        plugins = self.config.pluginmanager
        others = [plugin for plugin in plugins.get_plugins() if not module_of(plugin).startswith(SELECTING_MODULES)]
        select = plugins.subset_hook_caller("pytest_collection_modifyitems", others)
        select(session=session, config=self.config, items=session.items)
        session.testscollected = len(session.items)
        self.config.hook.pytest_collection_finish(session=session)
        return True

    def announce(self, session: pytest.Session, collections: list[Collection]) -> None:
        """Makes an item for each test on each GPU, and calls the hooks that collecting them would have."""
        files: dict[str, tuple[SimulatedFile, list[pytest.Item | pytest.Collector]]] = {}
        deselected: list[pytest.Item] = []
        session.items = []
        for runner, found in zip(self.runners, collections):
            for tests, items in ((found.selected, session.items), (found.deselected, deselected)):
                for test, key in zip(tests, keys_of(tests)):
                    if test["path"] not in files:
                        nodeid = test["nodeid"].partition("::")[0]
                        file = SimulatedFile.from_parent(session, path=Path(test["path"]), nodeid=nodeid)
                        files[test["path"]] = file, []
                    file, members = files[test["path"]]
                    items.append(runner.stand_in(test, key, file))
                    members.append(items[-1])
        for file, members in files.values():
            self.config.hook.pytest_collectreport(report=pytest.CollectReport(file.nodeid, "passed", None, members))

        alike: dict[tuple[str, str], tuple[pytest.CollectReport, list[str]]] = {}
        for runner, found in zip(self.runners, collections):
            for report in found.reports:
                alike.setdefault((report.nodeid, report.longreprtext), (report, []))[1].append(runner.gpu)
        for report, names in alike.values():
            report.sections.append((SECTION, f"while collecting on {', '.join(names)}"))
            self.config.hook.pytest_collectreport(report=report)
        if deselected:
            self.config.hook.pytest_deselected(items=deselected)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: SimulatedTest, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        item.runner.run(item, nextitem)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.outcomes.add(report.outcome)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.outcomes.add(report.outcome)
        if not report.failed:  # A failure shows its own sections.
            self.epilogue.notices += [(report.nodeid, words) for title, words in report.sections if title == SECTION]

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            result = yield
        except (session.Failed, session.Interrupted, pytest.exit.Exception):
            self.finish()
            raise
        self.finish()
        return result

    def finish(self) -> None:
        for runner in self.runners:
            runner.finish()
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["warpglass"] = asdict(self.epilogue)
            self.config.workeroutput["warpglass_counts"] = self.coverage.counts() if self.coverage else {}
            return
        self.require_a_launch()
        self.report_coverage()
        # --last-failed would remember these for ever, as no test of their name can pass.
        plugins = self.config.pluginmanager
        log = plugins.subset_hook_caller("pytest_runtest_logreport", filter(None, [plugins.get_plugin("lfplugin")]))
        for gpu, words in dict.fromkeys(self.epilogue.problems):
            name = f"exit[{gpu}]"
            log(
                report=pytest.TestReport(
                    f"warpglass::{name}", ("warpglass", None, name), {}, "failed", words, "teardown"
                )
            )

    def report_coverage(self) -> None:
        if self.coverage is None or self.config.option.collectonly:
            return
        succeeded, words = self.coverage.report()
        if succeeded:
            self.coverage_table = words
        else:
            self.epilogue.problems.append((self.gpus[0].id, words))

    def require_a_launch(self) -> None:
        """A project that checks by its ini file may well run only its tests for the CPU, and then none is skipped."""
        would_pass = self.outcomes and "failed" not in self.outcomes and not self.epilogue.problems
        if not would_pass or self.epilogue.launched or not settings.checks(self.config):
            return
        if self.config.option.collectonly or settings.command(self.config, self.gpus[0]).allows("no-launch"):
            return
        is_failure = self.config.option.warpglass_check or "skipped" in self.outcomes
        (self.epilogue.problems if is_failure else self.epilogue.notices).append((self.gpus[0].id, NOTHING_CHECKED))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for runner in self.runners:
            runner.abandon()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for gpu, words in self.epilogue.summaries:
            if words:
                terminalreporter.write_line(f"warpglass: on {gpu}:\n{words}")
        if self.coverage_table:
            terminalreporter.section("warpglass coverage")
            terminalreporter.write_line(self.coverage_table)
        first_seen = {words: place for place, words in reversed(self.epilogue.notices) if words}
        if first_seen:
            terminalreporter.section("warpglass messages")
        for words, place in reversed(first_seen.items()):
            terminalreporter.write_line(f"{place}\n{words}")

    # As pytest-xdist's controller

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any, ids: Sequence[str]) -> None:
        if not all(map(self.is_labelled, ids)):
            raise pytest.UsageError(
                f"the worker {node.gateway.id} would run the tests without a simulated GPU. Install warpglass for its "
                "Python, and give --warpglass on the command line, which reaches other machines."
            )

    def is_labelled(self, nodeid: str) -> bool:
        spellings = (nodeid, nodeid.rpartition("@")[0])  # Some releases of xdist add the name of a group.
        return any(spelling.endswith(f"{gpu.id}]") for spelling in spellings for gpu in self.gpus)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self.coverage is not None:
            self.coverage.add(getattr(node, "workeroutput", {}).pop("warpglass_counts", {}))
        for name, entries in getattr(node, "workeroutput", {}).pop("warpglass", {}).items():
            getattr(self.epilogue, name).extend(map(tuple, entries))
