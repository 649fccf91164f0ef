"""The default number of threads, on faked machines."""

from types import SimpleNamespace

import pytest

from rag_cli import settings
from rag_cli.settings import Settings
from tests.conftest import write


def machine(monkeypatch, platform, *, physical, allowed):
    monkeypatch.setattr(settings, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("psutil.cpu_count", lambda logical: physical)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(allowed)), raising=False)


@pytest.mark.parametrize(
    ("performance", "threads_a_core", "allowed", "expected"),
    [("0-11", 2, 20, 6), ("0-1,10-12,15", 1, 20, 6), ("0-11", 2, 3, 3), ("", 2, 20, 14), (None, 2, 20, 14)],
)
def test_linux_counts_each_performance_core_once(monkeypatch, home, performance, threads_a_core, allowed, expected):
    machine(monkeypatch, "linux", physical=14, allowed=allowed)
    monkeypatch.setattr(settings, "DEVICES", home)
    if performance is not None:
        write(home / "cpu_core/cpus", f"{performance}\n")
    for cpu in range(20):
        siblings = (2**threads_a_core - 1) << (cpu - cpu % threads_a_core)
        write(home / f"system/cpu/cpu{cpu}/topology/thread_siblings", f"{siblings:05x}\n")
    assert (Settings().cores, Settings(threads=16).cores) == (expected, 16)
    assert (Settings().workers, Settings(threads=16).workers) == (min(14, allowed), 16)


@pytest.mark.parametrize(("known", "expected"), [({b"hw.perflevel0.physicalcpu": 4}, 4), ({}, 10)])
def test_macos_is_asked_for_its_performance_cores(monkeypatch, known, expected):
    def sysctlbyname(name, value, *_):
        if name not in known:
            return -1
        value[0] = known[name]
        return 0

    machine(monkeypatch, "darwin", physical=10, allowed=10)
    monkeypatch.setattr("ctypes.CDLL", lambda _: SimpleNamespace(sysctlbyname=sysctlbyname))
    assert Settings().cores == expected
