"""The `check` command."""

import re
from argparse import Namespace
from collections import Counter
from dataclasses import fields
from typing import Any

from catalog_admin.cli.options import AddCommand, positive_value, time_value
from catalog_admin.cli.output import Answer, show
from catalog_admin.cli.source import heading, opened, read, warn_if_past
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding, Severity
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Thresholds
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.service.diagnostics import as_error, start_log

# The states and exit codes of a monitoring plugin.
_STATES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
_CODES = {Severity.INFO: 0, Severity.WARNING: 1, Severity.CRITICAL: 2}
_COULD_NOT_CHECK = 3

_THRESHOLDS = {
    "days": ("N", "how long a silent skip or a slowdown is reported"),
    "flag_hours": ("H", "report a flag only once it is this old; by default as soon as it will cost a load"),
    "late_minutes": ("M", "a scheduled start this late is missed"),
    "load_hours": ("H", "every package must have loaded within this; by default two lost starts count"),
    "slow_factor": ("X", "a package that takes this many times as long as before is slow"),
    "retired_days": ("N", "a package that has not started for this long is left out"),
}
_COLUMNS = "kind severity summary package_ids execution_id what_happened why_it_matters advice evidence"


def register(add: AddCommand) -> None:
    parser = add("check", check, "list what is wrong; exit 0 fine, 1 warning, 2 critical, 3 could not check")
    parser.set_defaults(failure_code=_COULD_NOT_CHECK)
    parser.add_argument("--at", type=time_value, metavar="TIME", help="what if nothing ran until this time")
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        choices=[str(kind) for kind in Kind],
        metavar="KIND",
        help="leave a kind out, and repeat for more: %(choices)s",
    )
    group = parser.add_argument_group("thresholds")
    for field in fields(Thresholds):
        unit, meaning = _THRESHOLDS[field.name]
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=positive_value,
            default=field.default,
            metavar=unit,
            help=meaning + ("; %(default)s by default" if field.default else ""),
        )


def check(args: Namespace) -> Answer:
    try:
        return _check(args)
    except Exception as failure:  # Even a bug must not exit with 1, which means "warning".
        if not isinstance(failure, AdminError):
            start_log()  # A command keeps none otherwise, and the traceback would be lost.
        error = as_error(failure)
        if args.format == "table":
            show([_plugin_line(f"{_STATES[_COULD_NOT_CHECK]} - {error.title}")])
        raise error from None


def _check(args: Namespace) -> Answer:
    thresholds = Thresholds(**{name: getattr(args, name) for name in _THRESHOLDS})
    with opened(args) as session:
        analysis = read(session, thresholds.days).preferring(thresholds=thresholds)
    warn_if_past(analysis, args.at)
    found = triage(analysis.at(args.at) if args.at else analysis, list(map(Kind, args.ignore)))
    code = max((_CODES[finding.severity] for finding in found.findings), default=0)
    numbers = Counter(finding.severity for finding in found.findings)
    figures = " ".join(f"{severity}={numbers[severity]}" for severity in Severity)
    lines = [
        heading(session, analysis.catalog),
        *([f"What if it were {moment(args.at)}."] if args.at else []),
    ]
    lines += [f"{tally_words(found.findings)}. {found.scope}", *found.blind_spots]
    for finding in found.findings:
        lines += ["", f"{SEVERITY_WORDS[finding.severity]} [{finding.kind}]: {finding.summary}"]
        lines += [f"  {text}" for text in (finding.happened, finding.advice)]
    data = {
        "now": found.now,
        "status": _STATES[code].lower(),
        "summary": found.headline,
        "findings": list(map(_json, found.findings)),
    }
    first = f"{_STATES[code]} - {_plugin_line(found.headline)} | {figures}"
    return Answer(data, [first, *map(_plugin_line, lines)], "findings", _COLUMNS.split(), code)


def _plugin_line(text: str) -> str:
    """A monitor reads whatever follows a | as figures, and only the first line as the state."""
    return re.sub(r"[|\r\n]", " ", text)


def _json(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "summary": finding.summary,
        "package_ids": finding.package_ids,
        "execution_id": finding.run and finding.run.id,
        "what_happened": finding.happened,
        "why_it_matters": finding.matters,
        "advice": finding.advice,
        "evidence": [
            {
                "package_id": exhibit.package.id,
                "package": exhibit.package.name,
                "execution_id": exhibit.run and exhibit.run.id,
                "text": exhibit.text,
            }
            for exhibit in finding.evidence
        ],
    }
