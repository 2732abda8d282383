"""Findings, faults and stops fail the test that caused them, and no other."""

from pathlib import Path

from conftest import WARPGLASS

SOURCE = Path(__file__).with_name("kernels.cu")
KINDS = ["out-of-bounds", "uninitialized", "global-race", "shared-race"]


def line_of(kind):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(kind))


def test_a_finding_fails_each_test_that_causes_it(project):
    project.tests(f"""
        @pytest.mark.parametrize("turn", ["once", "clean", "again"])
        @pytest.mark.parametrize("kind", {KINDS})
        def test_it(kind, turn): getattr(gpu, "correct" if turn == "clean" else kind.replace("-", "_"))()
    """)
    session = project.pytest("--warpglass=h100", "--warpglass-check")
    assert session.status == 1 and len(session.outcomes) == 12
    for kind in KINDS:
        assert session.outcomes[f"test_it[{kind}-clean-h100]"] == "passed"
        for turn in ("once", "again"):
            message = session.messages[f"test_it[{kind}-{turn}-h100]"]
            assert f"warpglass: {kind}: " in message and f"kernels.cu:{line_of(kind)}" in message
            assert "remedy: " in message and "1 finding" in message and "start.py" not in message
    assert project.pytest("--warpglass=h100").status == 0


def test_a_finding_is_not_lost_behind_another_outcome(project):
    project.tests("""
        import subprocess, sys, unittest
        @pytest.fixture
        def before(): gpu.global_race()
        @pytest.fixture
        def after():
            yield
            gpu.global_race()
        def test_setup(before): pass
        def test_teardown(after): pass
        def test_fails_too(): gpu.global_race(); assert 1 == 2
        def test_skips(): gpu.global_race(); pytest.skip()
        def test_child():
            subprocess.run([sys.executable, "-c", "from gpu import *; gpu.global_race(); gpu.synchronize()"])
        class Suite(unittest.TestCase):
            def test_method_skips(self): gpu.global_race(); self.skipTest("")
        @pytest.mark.xfail(strict=True)
        def test_known(): gpu.global_race()
        @pytest.mark.warpglass(check=False)
        def test_unchecked(): gpu.global_race()
    """)
    session = project.pytest("--warpglass-check")
    outcomes = {name.removesuffix("[h100]"): outcome for name, outcome in session.outcomes.items()}
    failures = dict.fromkeys(["test_fails_too", "test_skips", "test_child", "test_method_skips"], "failure")
    errors = dict.fromkeys(["test_setup", "test_teardown"], "error")
    assert outcomes == failures | errors | {"test_known": "skipped", "test_unchecked": "passed"}
    assert all("global-race" in session.messages[f"{name}[h100]"] for name in failures | errors)
    assert "assert 1 == 2" in session.messages["test_fails_too[h100]"]


def test_options_of_check_apply(project):
    project.write("pytest.ini", "[pytest]\nwarpglass_check = true\nwarpglass_check_options = --tool memcheck")
    project.tests("def test_race(): gpu.global_race()\ndef test_bounds(): gpu.out_of_bounds()")
    assert project.pytest("--warpglass=t4").outcomes == {"test_race[t4]": "passed", "test_bounds[t4]": "failure"}


def test_findings_outside_any_test_fail_the_session(project):
    project.tests("import atexit\ndef test_it(): atexit.register(gpu.global_race)")
    for how in ([], ["-n1"]):
        session = project.pytest("--warpglass-check", *how)
        assert (session.status, session.outcomes) == (1, {"test_it[h100]": "passed", "exit[h100]": "error"})
        assert "warpglass: global-race" in session.messages["exit[h100]"]
    project.tests("gpu.global_race()\ndef test_it(): pass")
    session = project.pytest("--warpglass-check")
    assert session.status == 2 and "global-race" in session.messages["test_it"]


def test_a_session_that_checks_nothing_does_not_pass(project):
    project.tests("def test_cpu(): pass\ndef test_skips(): pytest.skip()\ndef test_gpu(): gpu.correct()")
    by_file = ["--warpglass=h100", "-o", "warpglass_check=true"]
    for arguments, status in [
        (["--warpglass-check", "-n2"], 0),
        (["--warpglass-check", "-k", "cpu"], 1),
        (["--warpglass-check", "-k", "cpu", "-o", "warpglass_options=--allow no-launch"], 0),
        ([*by_file, "-k", "not test_gpu", "-n1"], 1),
    ]:
        session = project.pytest(*arguments)
        assert (session.status, "nothing was checked" in session.output) == (status, bool(status))
    session = project.pytest(*by_file, "-k", "cpu")
    assert session.status == 0 and "nothing was checked" in session.output


def test_a_check_around_pytest_learns_that_its_workers_launched(project):
    project.tests(
        "def test_gpu(): gpu.correct()\n@pytest.mark.warpglass(check=False)\ndef test_it(): gpu.global_race()"
    )
    assert project.pytest("--warpglass=h100", under=[WARPGLASS, "check"]).status == 0


def test_the_tests_after_a_stop_a_crash_or_a_fault_still_run(project):
    project.tests("""
        import signal, subprocess, sys
        @pytest.fixture(scope="module", autouse=True)
        def shared():
            yield
            gpu.correct()
        def observed(): gpu.fault(); assert gpu.synchronize() == 700
        def swallowed(): subprocess.run([sys.executable, "-c", "from gpu import gpu; gpu.not_modelled()"])
        def killed(): os.kill(os.getpid(), signal.SIGKILL)
        def exits(): os._exit(0)
        @pytest.mark.parametrize("then", ["cause", "after"])
        @pytest.mark.parametrize("what", "not_modelled deadlock fault observed swallowed killed exits".split())
        def test_it(what, then):
            if then == "cause":
                (globals().get(what) or getattr(gpu, what))()
            else:
                gpu.correct()
                assert gpu.synchronize() == 0
    """)
    session = project.pytest("--warpglass=h100")
    expected = {
        "not_modelled": "cudaGraphicsUnregisterResource is not modelled",
        "deadlock": "deadlock",
        "fault": "cudaErrorIllegalAddress",
        "swallowed": "cudaGraphicsUnregisterResource is not modelled",
        "killed": "was ended by a signal",
        "exits": "exited with status 0",
    }
    assert session.status == 1 and "6 failed, 8 passed" in session.output
    for what, words in expected.items():
        assert words in session.messages[f"test_it[{what}-cause-h100]"]
    assert "warpglass messages" in session.output  # It explains the fault that a test expected.


def test_a_file_that_stops_as_it_is_imported_is_a_collection_error(project):
    project.write("test_a.py", "from gpu import gpu\ngpu.not_modelled()")
    project.write("test_b.py", "from gpu import gpu\ngpu.fault()")
    project.tests("def test_it(): assert gpu.synchronize() == 0")
    session = project.pytest("--warpglass=h100")
    assert (session.status, session.outcomes) == (2, {"test_a": "error"})
    session = project.pytest("--warpglass=h100", "--continue-on-collection-errors")
    assert session.outcomes == {"test_a": "error", "test_b": "error", "test_it[h100]": "passed"}
    assert "not modelled" in session.messages["test_a"] and "IllegalAddress" in session.messages["test_b"]
