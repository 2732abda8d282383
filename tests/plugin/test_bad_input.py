"""A mistake gets its remedy and a failing status. It never makes tests skip themselves."""

import sys

import pytest

SKIPS_WITHOUT_GPU = """
    import torch
    @pytest.mark.skipif(not torch.has_gpu, reason="no GPU")
    def test_it(): pass
"""


def mock_torch(project, cuda):
    project.write("torch/version.py", f"__version__, cuda = '2.11.0', {cuda!r}")
    project.write("torch/__init__.py", "from gpu import gpu\nfrom . import version\nhas_gpu = gpu.device_count() > 0")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--warpglass=h100,h1000"], "remedy: "),
        (["--warpglass="], "--warpglass=h100,t4"),
        (["--warpglass=h100,t4", "--no-such-option"], "unrecognized arguments"),
        (["--warpglass=h100,t4", "absent.py"], "not found: absent.py"),
        (["--warpglass=t4", "-o", "warpglass_options=--threads 0"], "--threads"),
        (["--warpglass-check", "-o", "warpglass_check_options=--log-file=x"], "cannot have --log-file"),
    ],
)
def test_bad_usage_is_explained_once(project, arguments, words):
    project.tests("def test_it(): pass")
    session = project.pytest(*arguments)
    assert (session.status, session.outcomes, session.output.count(words)) == (4, {}, 1)


def test_a_marker_with_an_unknown_gpu_skips_nothing(project):
    project.tests("@pytest.mark.warpglass('h1000')\ndef test_it(): pass")
    session = project.pytest("--warpglass=t4")
    assert session.status == 4 and "test_it.py::test_it" in session.output and "h1000" in session.output


@pytest.mark.parametrize(
    ("cuda", "words", "importer"), [(None, "CPU only", "conftest.py"), ("11.8", "CUDA 11.8", "unused.py")]
)
def test_a_framework_that_cannot_use_the_gpu_fails_the_session(project, cuda, words, importer):
    mock_torch(project, cuda)
    project.write(importer, "import torch")
    project.tests(SKIPS_WITHOUT_GPU)
    session = project.pytest("--warpglass=h100,t4")
    assert session.status == 2 and list(session.outcomes.values()) == ["error"]
    assert words in session.output and "pip install" in session.output


def test_a_framework_may_be_imported_before_the_plugin_acts(project):
    mock_torch(project, "13.0")
    project.write("early.py", "import torch")
    project.write("conftest.py", "import torch\nassert torch.has_gpu")
    project.tests(SKIPS_WITHOUT_GPU)
    assert project.pytest("--warpglass=t4", "-p", "early", CUDA_VISIBLE_DEVICES="").outcomes == {
        "test_it[t4]": "passed"
    }

    program = """if True:
        import torch, pytest
        class Listener:
            def pytest_runtest_logreport(self, report): print("heard", report.nodeid, report.when, report.outcome)
        class Actor:
            @pytest.fixture
            def thing(self): pass
        print("statuses", *(int(pytest.main(["--warpglass=t4"], [kind()])) for kind in (Listener, Actor)))
    """
    output = project.run(sys.executable, "-c", program).stdout
    assert "heard test_it.py::test_it[t4] call passed" in output
    assert "statuses 0 4" in output and "warpglass run python" in output


def test_a_plugin_that_conftest_loads_is_too_late(project):
    project.write("conftest.py", "pytest_plugins = ['warpglass.plugin']")
    project.tests("def test_it(): assert gpu.capability() == 75")
    arguments = ["--disable-plugin-autoload", "--warpglass=t4"]
    session = project.pytest(*arguments)
    assert session.status == 4 and "-p warpglass.plugin" in session.output
    assert project.pytest(*arguments, "-p", "warpglass.plugin").outcomes == {"test_it[t4]": "passed"}
