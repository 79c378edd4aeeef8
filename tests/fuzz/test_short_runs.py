"""Each target on its seeds, which include all that it ever found, and on the same mutations of them
in every run."""

import os
import subprocess

import pytest

from fuzz.targets import ENVIRONMENT, TARGETS
from support import sanitizers

pytestmark = pytest.mark.asan


@pytest.mark.parametrize("name", TARGETS)
def test_short_run(name, tmp_path):
    target = TARGETS[name]
    # The values that the program compares include addresses, which differ from run to run.
    command = target.command(tmp_path, "-seed=1", f"-runs={target.short_runs}", "-use_cmp=0",
                             "-verbosity=0", "-print_funcs=0")
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stderr[-8000:]
    assert f"stat::number_of_executed_units: {target.short_runs}\n" in done.stderr


@pytest.mark.parametrize("fault, words", [
    ("char *p = malloc(1); free(p); return *p;", "heap-use-after-free"),
    ("return count << 40;", "shift exponent"),
])
def test_a_report_fails_the_test_that_caused_it(tmp_path, fault, words):
    clang = os.environ["CLANG"]
    subprocess.run([clang, "-fsanitize=address,undefined", "-g", "-no-pie", "-xc", "-ofaulty", "-"],
                   input=f"#include <stdlib.h>\nint main(int count, char **words) {{ {fault} }}",
                   cwd=tmp_path, text=True, check=True, capture_output=True)
    subprocess.run([tmp_path / "faulty"], env=sanitizers.options(tmp_path))
    with pytest.raises(AssertionError, match=rf"(?s){words}.* in main \S*<stdin>:2"):
        sanitizers.assert_no_report(tmp_path)
