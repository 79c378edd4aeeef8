"""Which tests run under sanitizers. Reports go to files, where no screen can lose them."""

import re
from pathlib import Path
from typing import Any, Optional

THREADED_FILES = re.compile("test_(console|forward|run|canal|metrics|conformance|mirror|"
                            "mongodb_lease|names|replica|verify|file_sinks|clickhouse|"
                            "large_transactions)")


def can_run(sanitizer: Optional[str], test: Any) -> bool:
    if test.path.parent.name == "fuzz":
        return sanitizer == "asan"
    if sanitizer and test.get_closest_marker("measures_memory"):
        return False
    # librdkafka starts its threads with thrd_create, which TSan does not see, and crashes on.
    uses_kafka = "kafka" in " ".join([test.name, *test.fixturenames])
    return sanitizer != "tsan" or bool(THREADED_FILES.match(test.path.name) and not uses_kafka)


def options(folder: Path) -> dict[str, str]:
    """The environment for a program whose reports go to `folder`."""
    common = f"log_path='{folder}/sanitizer'"
    return {"ASAN_OPTIONS": f"{common}:detect_stack_use_after_return=1",
            "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{common}:atexit_sleep_ms=0"}


def assert_no_report(folder: Path) -> None:
    reports = "".join(path.read_text(errors="replace") for path in folder.glob("sanitizer.*"))
    assert "SUMMARY: " not in reports, f"a sanitizer found a fault:\n{reports}"
