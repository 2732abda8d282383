"""From the user's options to the command that starts a worker, and the orders that it gets."""

from __future__ import annotations

import inspect
import os
import sys
import uuid
from pathlib import Path
from typing import Any

import pytest

from warpglass import launcher
from warpglass.plugin.gpus import Gpu
from warpglass.plugin.simulation import Command

# The plugin chooses the GPU, and reads the command's words and exit status.
RESERVED_OPTIONS = ("--gpu", "--json", "--sarif", "--log-file", "--error-exitcode")
# A plugin with one of these has to be in the process that holds the tests.
HOOKS_ON_TESTS = (
    "pytest_collection_modifyitems",
    "pytest_generate_tests",
    "pytest_pyfunc_call",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_runtest_setup",
    "pytest_runtest_teardown",
)


def outer_instrument() -> str:
    return os.environ.get("WARPGLASS_INSTRUMENT", "").partition(":")[0].partition(",")[0]


def checks(config: pytest.Config) -> bool:
    is_under_check = outer_instrument() == "check"
    return bool(config.known_args_namespace.warpglass_check or config.getini("warpglass_check") or is_under_check)


def acts_on_tests(plugin: object) -> bool:
    members = [inspect.getattr_static(plugin, name, None) for name in dir(plugin)]
    has_fixture = any(
        hasattr(member, mark) for member in members for mark in ("_pytestfixturefunction", "_fixture_function_marker")
    )
    return has_fixture or any(hasattr(plugin, hook) for hook in HOOKS_ON_TESTS)


def validate(config: pytest.Config) -> None:
    instrument = outer_instrument()
    if instrument and instrument != "check":
        raise pytest.UsageError(
            f"--warpglass starts simulations of its own, which `warpglass {instrument}` cannot see. "
            "Leave it out, and give that command --gpu."
        )
    for key in ("warpglass_options", "warpglass_check_options"):
        for option in config.getini(key):
            if option.partition("=")[0] in RESERVED_OPTIONS:
                raise pytest.UsageError(f"{key} cannot have {option}. Use --warpglass, --junitxml and -rP.")
    for plugin in config.invocation_params.plugins or ():
        if not isinstance(plugin, str) and acts_on_tests(plugin):
            raise pytest.UsageError(
                f"pytest.main was given {plugin!r}, which acts on tests. Under --warpglass they run in another "
                "process, where that object is not. Give its module's name, or use: warpglass run python PROGRAM"
            )


def coverage_file(config: pytest.Config) -> str | None:
    """Where pytest-cov keeps its data, if it is measuring and must merge the workers'. xdist's it merges anyway."""
    controller = getattr(config.pluginmanager.get_plugin("_cov"), "cov_controller", None)
    if controller is None or hasattr(config, "workerinput"):
        return None
    return os.path.abspath(str(controller.cov.config.data_file))


def command(config: pytest.Config, gpu: Gpu, counts: Path | None = None) -> Command:
    options = [f"--gpu={gpu.spelling}", *config.getini("warpglass_options")]
    if counts is not None:
        options.append(f"--keep-counts={counts}")
    variables = launcher.environment()
    # That is about the machine's own GPUs. It could hide the one simulated GPU, and tests would skip themselves.
    if not variables.get("WARPGLASS_DEVICES") and not any(option.startswith("--devices") for option in options):
        variables.pop("CUDA_VISIBLE_DEVICES", None)
    if (data_file := coverage_file(config)) is not None:
        variables["COVERAGE_FILE"] = f"{data_file}.{uuid.uuid4().hex}"
    check_options = config.getini("warpglass_check_options") if checks(config) else None
    return Command(options, check_options, config.invocation_params.dir, variables)


def orders(config: pytest.Config, gpu: Gpu, chosen: list[Gpu]) -> dict[str, Any]:
    arguments = list(map(str, config.invocation_params.args))
    if coverage_file(config) is not None:
        at = arguments.index("--") if "--" in arguments else len(arguments)
        arguments[at:at] = ["--cov-append", "--cov-fail-under=0"]
    temporary = getattr(config, "_tmp_path_factory", None)
    return {
        "gpu": gpu.id,
        "gpus": [other.id for other in chosen],
        "argv": sys.argv,
        "arguments": arguments,
        "plugins": [plugin for plugin in config.invocation_params.plugins or () if isinstance(plugin, str)],
        "basetemp": temporary and str(temporary.getbasetemp()),
        "workerinput": getattr(config, "workerinput", None),
    }
