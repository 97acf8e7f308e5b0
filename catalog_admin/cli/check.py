"""The `check` command."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from catalog_admin.cli.options import AddCommand, add_check_options, given_thresholds, time_value
from catalog_admin.cli.output import Answer, details_of, say, show
from catalog_admin.cli.source import connect, heading, password_of, progress, targets_of, warn_if_past
from catalog_admin.domain.alerts.muting import Acknowledgement, Mute, Silence, mute_of
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding, Severity
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError
from catalog_admin.service.alerts.checking import CheckOptions, in_background, within_limit
from catalog_admin.service.diagnostics import as_error, start_log
from catalog_admin.service.failures import standing_causes
from catalog_admin.service.opening import Target
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import mutes, team
from catalog_admin.work import Work

# The states and exit codes of a monitoring plugin.
STATES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
CODES = {Severity.INFO: 0, Severity.WARNING: 1, Severity.CRITICAL: 2}
COULD_NOT_CHECK = 3
_WORST_FIRST = (2, 3, 1, 0)

_COLUMNS = "kind severity summary package_ids execution_id what_happened why_it_matters advice evidence"


def register(add: AddCommand) -> None:
    parser = add(
        "check",
        check,
        "list what is wrong, for a person or a monitor",
        "It exits with 0 (fine), 1 (warning), 2 (critical) or 3 (could not check).",
    )
    parser.set_defaults(failure_code=COULD_NOT_CHECK)
    parser.add_argument("--at", type=time_value, metavar="TIME", help="what if nothing ran until this time")
    parser.add_argument(
        "--error-text",
        action="store_true",
        help="add each failure's root cause, which can hold customer data",
    )
    add_check_options(parser)


def worst_code(codes: Iterable[int]) -> int:
    return min(codes, key=_WORST_FIRST.index)


def check(args: Namespace) -> Answer:
    try:
        targets = targets_of(args)
        if len(targets) > 1 or args.all_profiles:
            return _check_several(args, targets)
        (target,) = targets.values()
        if isinstance(target, AdminError):
            raise target
        password = password_of(target)
        with progress() as work:
            return _check(args, target, password, work)
    except Exception as failure:  # Even a bug must not exit with 1, which means "warning".
        error = logged(failure)
        if args.format == "table":
            show([_plugin_line(f"{STATES[COULD_NOT_CHECK]} - {error.title}")])
        raise error from None


def check_options(args: Namespace) -> CheckOptions:
    return CheckOptions(given_thresholds(args), tuple(map(Kind, args.ignore)))


def logged(failure: Exception) -> AdminError:
    """Return what to show for a failure, and keep the traceback of a bug."""
    if not isinstance(failure, AdminError):
        start_log()  # A command keeps none otherwise.
    return as_error(failure)


def _check(args: Namespace, target: Target, password: str, work: Work) -> Answer:
    options = check_options(args)
    with closing(connect(target, work, password)) as session:
        return _checked(args, options, session, work)


def _checked(args: Namespace, options: CheckOptions, session: Session, work: Work) -> Answer:
    analysis = options.analyse(session, work)
    causes = standing_causes(session, analysis, work) if args.error_text else {}
    warn_if_past(analysis, args.at)
    standing = standing_of(analysis.at(args.at) if args.at else analysis, options.ignored)
    found, code, muted = standing.found, CODES[standing.severity], _muted(session.identity, standing)
    url_of = analysis.preferences.monitor_url
    notes = [*found.blind_spots, *map(str, filter(None, [team.problem()]))]
    lines = [
        heading(session, analysis.catalog),
        *([f"What if it were {moment(args.at)}."] if args.at else []),
    ]
    lines += [f"{found.tally_words}. {found.scope}", *notes]
    for incident in found.incidents:
        lines.append("")
        untold = dict(causes)
        for finding in incident.parts:
            opening = SEVERITY_WORDS[incident.severity] if finding is incident.lead else "  Also"
            lines.append(f"{opening} [{finding.kind}]: {finding.summary}")
            if finding.run and finding.run.id in untold:
                lines.append(f"  Cause: {untold.pop(finding.run.id)}")
            lines.append(f"  {finding.happened}")
            if url := url_of(finding.run):
                lines.append(f"  Monitor: {url}")
            if mute := mute_of(finding, muted):
                lines.append(f"  {mute.words}")
        lines.append(f"  {incident.advice}")
    data: dict[str, Any] = {
        "now": found.now,
        "status": STATES[code].lower(),
        "summary": found.headline,
        "incidents": {
            severity: sum(each.severity == severity for each in found.incidents) for severity in Severity
        },
        "notes": notes,
        "findings": [
            finding_json(finding) | _mute_json(mute_of(finding, muted)) | {"monitor_url": url_of(finding.run)}
            for finding in found.findings
        ],
    }
    if args.error_text:
        data["findings"] = [row | {"cause": causes.get(row["execution_id"])} for row in data["findings"]]
    first = _first_line(code, found.headline, [data["incidents"]])
    return Answer(data, [first, *map(_plugin_line, lines)], "findings", _csv_columns(), code)


def _muted(identity: str, standing: CatalogStanding) -> Mapping[str, Mute]:
    try:
        return mutes.covering(identity, standing)
    except AdminError as error:  # They change no verdict.
        say(error.title, error.remedy)
        return {}


def _check_several(args: Namespace, targets: Mapping[str, Target | AdminError]) -> Answer:
    """Check the catalogs side by side. One that cannot be checked is an answer like the others."""
    answers, under_way = {}, {}
    for name, target in targets.items():
        try:
            if isinstance(target, AdminError):
                raise target
            job = partial(_check, args, target, password_of(target))
            under_way[name] = in_background(partial(within_limit, job, Work()))
        except AdminError as error:
            answers[name] = _unknown(name, error)
    for name, future in under_way.items():
        try:
            answers[name] = future.result()
        except Exception as failure:
            answers[name] = _unknown(name, logged(failure))
    code = worst_code(answer.exit_code for answer in answers.values())
    ranked = sorted(targets, key=lambda name: _WORST_FIRST.index(answers[name].exit_code))
    tally = Counter(STATES[answers[name].exit_code].lower() for name in ranked)
    summary = (
        f"{ranked[0]}: {answers[ranked[0]].data['summary']} "
        f"Of {count(len(ranked), 'catalog')}: {', '.join(f'{n} {state}' for state, n in tally.items())}."
    )
    findings = [{"catalog": name} | row for name in ranked for row in answers[name].data["findings"]]
    lines = [_first_line(code, summary, [answer.data["incidents"] or {} for answer in answers.values()])]
    for name in ranked:
        answer = answers[name]
        state = _plugin_line(f"{name}: {STATES[answer.exit_code]} - {answer.data['summary']}")
        lines += ["", state, *map(str, answer.text[1:])]
    data = {
        "status": STATES[code].lower(),
        "summary": summary,
        "catalogs": [{"name": name} | answers[name].data for name in targets],
        "notes": [f"{name}: {note}" for name in ranked for note in answers[name].data["notes"]],
        "findings": findings,
    }
    return Answer(data, lines, "findings", ["catalog", *_csv_columns()], code)


def _unknown(name: str, error: AdminError) -> Answer:
    say(f"{name}: {error.title}", error.remedy, *details_of(error))
    data: dict[str, Any] = {
        "now": None,
        "status": "unknown",
        "summary": error.title,
        "incidents": None,
        "notes": [],
        "findings": [],
    }
    return Answer(data, [], exit_code=COULD_NOT_CHECK)


def _first_line(code: int, summary: str, incidents: Sequence[Mapping[Severity, int]]) -> str:
    """Return a monitor's line. Its figures add up the incidents of each catalog, as the window does."""
    figures = " ".join(
        f"{severity}={sum(own.get(severity, 0) for own in incidents)}" for severity in Severity
    )
    return f"{STATES[code]} - {_plugin_line(summary)} | {figures}"


def _plugin_line(text: str) -> str:
    """A monitor reads whatever follows a | as figures, and only the first line as the state."""
    return re.sub(r"[|\r\n]", " ", text)


def _csv_columns() -> list[str]:
    return [*_COLUMNS.split(), *_mute_json(None), "monitor_url"]


def _mute_json(mute: Mute | None) -> dict[str, Any]:
    return {
        "acknowledged_by": mute.by if isinstance(mute, Acknowledgement) else None,
        "silenced_until": mute.until if isinstance(mute, Silence) else None,
        "note": mute.note if mute else None,
    }


def finding_json(finding: Finding) -> dict[str, Any]:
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
