"""The pytest plugin. Every pytest of the environment loads this file, so the rest is imported only when asked for.

The simulator enters a process as that starts. So the pytest that the user started only supervises: for each GPU it
starts a worker, a second pytest under `warpglass run`, which alone imports the project's code.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from warpglass.plugin.gpus import Gpu

SUPERVISOR, WORKER = "warpglass-supervisor", "warpglass-worker"
# Alone, each of these options takes the default GPU.
IMPLYING = ("warpglass_check", "warpglass_cov", "warpglass_cov_report")
# With one of these options, pytest only lists something.
LISTINGS = ("help", "version", "markers", "showfixtures", "show_fixtures_per_test", "cacheshow")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpglass", "simulated NVIDIA GPUs")
    group.addoption(
        "--warpglass",
        metavar="GPUS",
        help="Run the tests on each of these simulated GPUs, as h100,t4. Also 'all', or 'off'.",
    )
    group.addoption(
        "--warpglass-check",
        action="store_true",
        help="Fail a test that causes a memory error, a race or an ordering bug on the GPU.",
    )
    group.addoption("--warpglass-cov", action="store_true", help="Show which lines and branches of kernels ran.")
    group.addoption(
        "--warpglass-cov-report",
        action="append",
        default=[],
        metavar="KIND:FILE",
        help="Also write that to a file, as lcov:device.info, html:device.html or json:device.json.",
    )
    parser.addini("warpglass", "The default for --warpglass.")
    parser.addini("warpglass_check", "Whether to check whenever the GPU is simulated.", type="bool", default=False)
    parser.addini("warpglass_options", "Options of `warpglass run`, as --devices 2.", type="args")
    parser.addini("warpglass_check_options", "Options of `warpglass check`, as --suppressions FILE.", type="args")


def wanted_gpus(config: pytest.Config, options: object) -> str | None:
    if config.pluginmanager.has_plugin(WORKER) or any(getattr(options, name, None) for name in LISTINGS):
        return None
    wanted: str | None = getattr(options, "warpglass", None)
    # Within `warpglass run pytest`, the command has chosen the GPU, and the file's default gives way.
    if wanted is None and not os.environ.get("WARPGLASS_SPOOL"):
        wanted = config.getini("warpglass") or None
    if wanted is None and any(getattr(options, name, None) for name in IMPLYING):
        wanted = os.environ.get("WARPGLASS_GPU") or "h100"
    return None if wanted == "off" else wanted


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, object, None]:
    wanted = wanted_gpus(early_config, early_config.known_args_namespace)
    if wanted is not None:
        if int(pytest.__version__.split(".")[0]) < 8:
            raise pytest.UsageError("--warpglass needs pytest 8 or later. Upgrade it, or use: warpglass run pytest")
        from warpglass.plugin.supervisor import take_over

        take_over(early_config, parser, args, wanted)
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "warpglass(*gpus, check=True): under --warpglass, skip this test on other GPUs; "
        "with check=False, findings do not fail it.",
    )
    # A conftest.py that names this plugin loads it too late, and the tests would skip themselves for want of a GPU.
    if wanted_gpus(config, config.option) is not None and not config.pluginmanager.has_plugin(SUPERVISOR):
        raise pytest.UsageError(
            "warpglass's plugin was loaded too late to act, after conftest.py. Give pytest -p warpglass.plugin."
        )


@pytest.fixture(scope="session")
def warpglass_gpu() -> Gpu | None:
    """The simulated GPU, with its id, name and compute_capability. None unless --warpglass or --gpu chose one."""
    if "libwarpglass-audit" not in os.environ.get("LD_AUDIT", "") or not os.environ.get("WARPGLASS_GPU"):
        return None
    from warpglass.plugin.gpus import find

    return find(os.environ["WARPGLASS_GPU"])
