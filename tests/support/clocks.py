"""Gives a program a wall clock of its own, through libfaketime."""

from pathlib import Path


def faked(**settings: object) -> dict[str, object]:
    """Its environment. `settings` are libfaketime's variables."""
    return {"LD_PRELOAD": next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")),
            "FAKETIME_DONT_FAKE_MONOTONIC": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0,
            # An allocator that reads the clock would enter libfaketime while that is starting.
            "ASAN_OPTIONS": "verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1",
            **settings}
