import os
import sys

import pytest

from xmsearch.execution import machine, session


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_cores_are_those_of_the_allocation():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert machine.usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(("visible", "count"), [("", 0), ("-1", 0), ("NoDevFiles", 0), ("1,3", 2), ("GPU-a1", 1)])
def test_the_gpus_are_those_of_the_allocation(monkeypatch, visible, count):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.gpus() == count


def test_the_object_store_stays_within_what_ray_allows_on_macos(monkeypatch):
    from ray._private.ray_constants import MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT

    monkeypatch.setattr(sys, "platform", "darwin")
    assert session.store_bytes(2**33) == MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT and session.store_bytes(2**30) == 2**30
