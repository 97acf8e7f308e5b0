"""Run, test and build Catalog Admin from a checkout. Needs Python 3.11 or later and nothing else.

usage: python dev.py COMMAND [ARGUMENTS]

  run [SOURCE]     open the window, on the demo unless a source such as --file PATH is given
  test [PYTEST]    run the tests
  check            run ruff, mypy and import-linter
  installer        build the Windows installer and the portable zip in dist/
  trial [PYTEST]   install the wheel and the installer outside the checkout, and try them
  screenshots      redraw the pictures in the manual
  bench [NAME]     print the table of timings, or one part; --scale 0.05 tries it small
  setup            only make .venv and install what the tests need
  pin [UV]         rewrite the pin files from pyproject.toml
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "requirements.txt"
MEMORY, ROOM = Path("/dev/shm"), 4 * 2**30  # for the tests' temporary files, if it has so many bytes free

# Debian packages, by what they are needed for.
WINDOW = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libodbc2 libx11-xcb1
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
    libxcb-shape0 libxcb-xfixes0 libxcb-xkb1 libxkbcommon-x11-0 libxkbcommon0
""".split()  # noqa: SIM905
TESTS = [*WINDOW, "libgssapi-krb5-2", "libkrb5-3", "libltdl7", "libodbcinst2", "postgresql", "tdsodbc"]
SCREEN = ["xauth", "xvfb"]
INSTALLER = [*TESTS, *SCREEN, "fonts-liberation", "nsis", "osslsigncode", "wine", "wine64"]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def python(*arguments: str | Path, cwd: Path | None = ROOT) -> int:
    """Run the project's Python and return its exit code."""
    return subprocess.call([PYTHON, *arguments], cwd=cwd)


def missing_packages(wanted: Sequence[str]) -> list[str]:
    """Those of the Debian packages that are not installed, under their own name or a newer one."""
    if not shutil.which("dpkg-query"):
        return []
    listing = subprocess.check_output(
        ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"], text=True
    )
    installed = [line for line in listing.splitlines() if line.startswith("installed ")]
    names = set(" ".join(installed).replace(",", " ").split())
    return [package for package in wanted if package not in names]


def install_packages(packages: Sequence[str]) -> bool:
    """Install Debian packages if that takes no password."""
    if os.access("/var/lib/dpkg", os.W_OK):
        as_root = []
    elif succeeds("sudo", "-n", "true"):
        as_root = ["sudo", "-n"]
    else:
        return False
    say(f"Installing system packages: {' '.join(packages)}")
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt += ["-o", "Acquire::Retries=3", "-o", "DPkg::Lock::Timeout=120"]
    subprocess.call([*apt, "update"])  # One unreachable source fails this, yet may not matter.
    return subprocess.call([*apt, "install", "-y", "--no-install-recommends", *packages]) == 0


def make_environment() -> None:
    """Bring .venv up to date with the pins. Does nothing when it already is."""
    inputs = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()
    stamp = VENV / "installed.sha256"
    if PYTHON.exists() and stamp.exists() and stamp.read_text(encoding="ascii") == digest:
        return
    say("Installing the pinned Python packages into .venv. The first time takes a few minutes.")
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        subprocess.check_call([sys.executable, "-m", "venv", "--clear", VENV])
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.check_call([*pip, "--requirement", PINS], stdout=sys.stderr)
    subprocess.check_call([*pip, "--no-deps", "--no-build-isolation", "--editable", ROOT], stdout=sys.stderr)
    # The link is written in UTF-8, but older Pythons read it in the Windows code page.
    for link in VENV.glob("[Ll]ib/**/site-packages/*catalog_admin.pth"):
        link.write_text(os.path.relpath(ROOT, link.parent), encoding="ascii")
    stamp.write_text(digest, encoding="ascii")


def prepare(packages: Sequence[str] = ()) -> None:
    if importlib.util.find_spec("ensurepip") is None:  # Debian ships this part of Python separately.
        packages = [*packages, f"python3.{sys.version_info.minor}-venv"]
    missing = missing_packages(packages)
    if missing and not install_packages(missing):
        say("Some system packages are missing. If what follows fails, run this and try again:\n")
        say(f"    sudo apt-get update && sudo apt-get install {' '.join(missing)}\n")
    make_environment()


def has_display() -> bool:
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def run(arguments: list[str]) -> int:
    source = arguments or ["--demo"]
    if has_display():
        prepare(WINDOW)
        return python("-m", "catalog_admin", "gui", *source, cwd=None)
    prepare()
    say("There is no display, so the window cannot open. This is the status of the packages instead.\n")
    return python("-m", "catalog_admin", "status", *source, cwd=None)


def setup(_arguments: list[str]) -> int:
    prepare(TESTS)
    return 0


@contextmanager
def temporary_files_in_memory() -> Iterator[None]:
    """Each file that the program saves waits for the disk. Set TMPDIR to keep the tests' files."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK) or shutil.disk_usage(MEMORY).free < ROOM:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="catalog-admin-", dir=MEMORY) as folder:
        Path(folder).chmod(0o711)  # PostgreSQL runs as another user.
        os.environ["TMPDIR"] = folder
        try:
            yield
        finally:
            del os.environ["TMPDIR"]


def test(arguments: list[str]) -> int:
    prepare(TESTS)
    if "WINDIR" in os.environ:  # Off screen, Qt does not find Windows' fonts by itself.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each process that a test starts would compile anew.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    processes = min((os.cpu_count() or 1) + 1, 8)  # One more works while another waits for a timer or a disk.
    sharing = [f"--numprocesses={processes}", "--dist=loadfile", "--no-loadscope-reorder"]
    with temporary_files_in_memory():
        return python("-m", "pytest", *sharing, *arguments)


def check(_arguments: list[str]) -> int:
    prepare()
    results = [
        python("-m", "ruff", "check"),
        python("-m", "ruff", "format", "--check"),
        python("-m", "mypy"),
        subprocess.call([PYTHON.with_name("lint-imports"), "--no-cache"], cwd=ROOT),
    ]
    return int(any(results))


def installer(arguments: list[str]) -> int:
    prepare(INSTALLER)
    return python("packaging/make_installer.py", *arguments)


def trial(arguments: list[str]) -> int:
    prepare(INSTALLER)
    return python("-m", "pytest", "--verbose", "-o", "testpaths=tests/installed", *arguments)


def screenshots(arguments: list[str]) -> int:
    prepare([*WINDOW, *SCREEN])
    return python("-m", "tools.screenshots", *arguments)


def bench(arguments: list[str]) -> int:
    names = ("commands", "window", "reload", "postgresql")
    if arguments and not arguments[0].startswith(("-", *names)):
        say(f"Name a benchmark: {', '.join(names)}")
        return 2
    prepare(TESTS)
    return python("-m", "benchmarks", *arguments)


def pin(arguments: list[str]) -> int:
    prepare()
    common = ["-m", "uv", "pip", "compile", "--quiet", "--no-annotate", "--extra=test", *arguments]
    common += ["--custom-compile-command=python dev.py pin", "pyproject.toml"]
    everywhere = ["--extra=check", "--universal", "--python-version=3.11"]
    windows = ["packaging/requirements.in", "--python-platform=windows", "--python-version=3.12"]
    return (
        python("-m", "pip", "install", "--quiet", "uv")
        or python(*common, *everywhere, "--output-file=requirements.txt")
        or python(*common, *windows, "--output-file=packaging/requirements.txt")
    )


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    command.__name__: command
    for command in (run, test, check, installer, trial, screenshots, bench, setup, pin)
}


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        say(f"Catalog Admin needs Python 3.11 or later. This is {sys.version.split()[0]}.")
        return 1
    if not arguments or arguments[0] not in COMMANDS:
        say(__doc__)
        return 0 if arguments[:1] in (["-h"], ["--help"]) else 2
    try:
        return COMMANDS[arguments[0]](arguments[1:])
    except subprocess.CalledProcessError as error:
        say(f"Setting up failed at: {' '.join(map(str, error.cmd))}")
        say("The cause is shown above. Put it right and run the same command again.")
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
