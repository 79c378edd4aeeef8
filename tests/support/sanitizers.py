"""Has sanitizers write their reports to files, where no screen or closed pipe can lose them."""

import re
from pathlib import Path

THREADED_FILES = re.compile(
    r"test_(console|forward|run|canal|metrics|conformance|mirror|mongodb_lease|names|verify)")
SUPPRESSIONS = Path(__file__).parent / "tsan.supp"


def options(folder: Path) -> dict[str, str]:
    """The environment for a program whose reports go to `folder`."""
    common = f"log_path='{folder}/sanitizer'"
    return {"ASAN_OPTIONS": f"{common}:detect_stack_use_after_return=1",
            "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{common}:suppressions='{SUPPRESSIONS}':atexit_sleep_ms=0"}


def assert_no_report(folder: Path) -> None:
    reports = "".join(path.read_text(errors="replace") for path in folder.glob("sanitizer.*"))
    assert "SUMMARY: " not in reports, f"a sanitizer found a fault:\n{reports}"
