"""Prints one closing line for the cmocka programs and pytest together."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(build: Path, anything_failed: bool) -> None:
    passed = failed = skipped = 0
    for verdict in build.rglob("*.trs"):
        log = verdict.with_suffix(".log").read_text(errors="replace")
        good = log.count("[       OK ]")
        passed += good
        if ":test-result: PASS" not in verdict.read_text():
            failed += max(1, log.count("[ RUN      ]") - good)
    reports = map(ElementTree.parse, build.glob("pytest-*.xml"))
    for test in (test for report in reports for test in report.iter("testcase")):
        outcomes = {child.tag for child in test}
        if outcomes & {"failure", "error"}:
            failed += 1
        elif "skipped" in outcomes:
            skipped += 1
        else:
            passed += 1
    # A test that could not be built or collected is in neither count.
    failed = max(failed, int(anything_failed))
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] != "0")
