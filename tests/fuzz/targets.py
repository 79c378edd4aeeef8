"""The fuzz targets, and the command that runs one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from support.paths import ROOT

BUILD = ROOT / "build-asan"
SEEDS = Path(__file__).parent / "seeds"
STRING_LITERAL = re.compile(r'"((?:[^"\\\n]|\\.)*)"')


@dataclass(frozen=True)
class Target:
    name: str
    parsers: str  # source files, whose string literals make the dictionary
    max_bytes: int
    short_runs: int  # about four seconds' worth

    def seeds(self) -> list[bytes]:
        """A .txt file holds several, with a blank line between them."""
        return [seed for path in sorted((SEEDS / self.name).iterdir())
                for seed in (path.read_bytes().rstrip(b"\n").split(b"\n\n")
                             if path.suffix == ".txt" else [path.read_bytes()])]

    def dictionary(self) -> str:
        paths = [path for pattern in self.parsers.split() for path in ROOT.glob(pattern)]
        words = {word for path in paths for line in path.read_text().splitlines()
                 if not line.startswith("#") for literal in STRING_LITERAL.findall(line)
                 if literal.isupper() or len(literal) < 16 for word in [literal, *literal.split()]
                 if 0 < len(word) < 40 and word.isascii() and not set(word) & set('\\"%')}
        return "".join(f'"{word}"\n" {word} "\n' for word in sorted(words))

    def command(self, scratch: Path, *options: object) -> list[str]:
        """Writes the seeds and the dictionary into `scratch`. Findings go to build-asan/."""
        seeds = []
        for number, seed in enumerate(self.seeds()):
            seeds.append(scratch / f"seed-{number}")
            seeds[-1].write_bytes(seed)
        (scratch / "dictionary").write_text(self.dictionary())
        return [str(part) for part in (
            BUILD / "tests" / "fuzz" / "fuzz", f"--target={self.name}",
            f"-seed_inputs={','.join(map(str, seeds))}", f"-dict={scratch}/dictionary",
            f"-max_len={self.max_bytes}", "-malloc_limit_mb=256", "-reload=0",
            f"-artifact_prefix={BUILD}/{self.name}-", "-print_final_stats=1", *options)]


ENVIRONMENT = {**os.environ, "TZ": "UTC", "UBSAN_OPTIONS": "print_stacktrace=1"}

TARGETS = {target.name: target for target in (
    Target("events", "core/binlog/query.c core/schema/parse*.c", 4096, 2000),
    Target("json", "core/binlog/json_*.c", 1024, 40000),
    Target("ddl", "core/schema/*.c core/binlog/charset_list.c", 2048, 2500),
    Target("rules", "core/rules/expression_*.c core/rules/pattern.c", 512, 10000),
    Target("positions", "core/binlog/place.c core/base/url.c", 512, 50000),
    Target("canal", "sinks/canal/filter.c core/rules/pattern.c", 256, 10000),
    Target("config", "tui/run/*json*.c tui/run/canal/properties.c tui/job/options.c", 512, 10000),
)}
