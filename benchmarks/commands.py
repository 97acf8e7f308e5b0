"""Whole commands, start-up included, against a bare fetch, a single query and a tenth of the rows.

It imports nothing large, since the peak memory that Linux reports of a process includes its parent's.
"""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, Popen, check_call

_ROUNDS = 3
_WHOLE_GAPS = ("gaps", "--from", "2017-01-01")
Words = tuple[object, ...]


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU time
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


@cache
def snapshot(kind: str, runs: int) -> Path:
    path = Path(os.environ["CATALOG_ADMIN_HOME"], f"{kind}-{runs}.bimlsnap")
    check_call([sys.executable, "-m", "benchmarks.histories", kind, str(runs), path])
    return path


def command(path: Path, *words: str) -> Words:
    return "-m", "catalog_admin", *words, "--file", path


def peer(path: Path, *statements: str) -> Words:
    return Path(__file__).with_name("peers.py"), path, *statements


def cost(words: Words) -> Cost:
    with Popen([sys.executable, *map(str, words)], stdout=DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    # `check` gives the worst finding as its exit code.
    if process.returncode not in ((0, 1, 2) if "check" in words else (0,)):
        sys.exit(f"{words} ended with {process.returncode}.")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(*processes: Words) -> list[Cost]:
    """Return the best round of each. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [[cost(words) for words in processes] for _ in range(_ROUNDS)]
    return [min(own, key=lambda each: each.seconds) for own in zip(*rounds, strict=True)]


def compare(title: str, work: Words, peers: dict[str, Words]) -> None:
    own, *others = best(work, *peers.values())
    ratios = (f"{own.seconds / other.seconds:.2f}x {name}" for name, other in zip(peers, others, strict=True))
    print(f"| {title} | {own} | {', '.join(ratios)} |", flush=True)


def grow(title: str, kind: str, runs: int, *words: str) -> None:
    """Compare a command on a tenth of the runs. Start-up would hide growth, and is left out."""
    paths = snapshot(kind, runs), snapshot(kind, runs // 10), snapshot("frequent", 200)
    large, small, start = best(*(command(path, *words) for path in paths))
    time = (large.seconds - start.seconds) / (small.seconds - start.seconds)
    memory = (large.megabytes - start.megabytes) / (small.megabytes - start.megabytes)
    against = f"{time:.1f}x the time and {memory:.1f}x the memory of a tenth"
    print(f"| {title} | {large} | {against} |", flush=True)


def main(scale: float) -> None:
    one, two = round(1_000_000 * scale), round(2_000_000 * scale)
    path, of_one = snapshot("estate", one), f"estate of {one:,} runs"
    peers = {"a bare fetch": peer(path, "runs"), "the `LAG` query": peer(path, "lag")}
    compare(f"`skips --all`, {of_one}", command(path, "skips", "--all"), peers)
    peers = {"a bare fetch": peer(path, "runs", "counts")}
    compare(f"`gaps` of the whole history, {of_one}", command(path, *_WHOLE_GAPS), peers)

    path, frequent = snapshot("frequent", one), f"5-minute batch of {one:,} runs"
    for name in ("check", "gaps"):
        compare(f"`{name}`, {frequent}", command(path, name), {"a bare fetch": peer(path, "runs", "counts")})

    path, of_two = snapshot("estate", two), f"estate of {two:,} runs"
    for name in ("status", "check"):
        compare(
            f"`{name}`, {of_two}", command(path, name), {"the `ROW_NUMBER` query": peer(path, "row_number")}
        )

    grow(f"Growth of `skips --all`, {of_two}", "estate", two, "skips", "--all")
    grow(f"Growth of `gaps`, {of_two}", "estate", two, *_WHOLE_GAPS)
    grow(f"Growth of `check`, {frequent}", "frequent", one, "check")


if __name__ == "__main__":
    main(float(sys.argv[1]))
