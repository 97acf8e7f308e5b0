"""The messages, as plain text with one line for each statement."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from catalog_admin.domain.alerts.news import News, Told, Turn
from catalog_admin.domain.alerts.standing import CatalogStanding, Trouble, trouble_key
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Severity
from catalog_admin.domain.wording import count, listing, moment
from catalog_admin.errors import AdminError

_LOSSES = (Kind.SILENT_SKIP, Kind.LOST_LOAD, Kind.POSSIBLE_SKIP)
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FILE_NAME = re.compile(r'"[^"]*"')
_QUOTED = re.compile(r'".*"', re.DOTALL)  # to the last quote, since a value may hold some
_LONGEST_TITLE = 150
_LONGEST_ERROR = 500


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    severity: Severity  # a note means that nothing is wrong
    topic: str = ""  # the same for each message about one catalog, and empty for the rest


def _message(title: str, lines: Iterable[str], severity: Severity) -> Message:
    """Return a message in which no name can begin a line or a header."""
    body = "\n".join(_BREAKS.sub(" ", line) for line in lines).strip()
    return Message(shortened(_BREAKS.sub(" ", title), _LONGEST_TITLE), body, severity)


def shortened(text: str, most: int, ending: str = "…") -> str:
    return text if len(text) <= most else text[: max(most - len(ending), 0)] + ending


def news_message(name: str, standing: CatalogStanding, news: News, errors: Mapping[int, str]) -> Message:
    """Return one catalog's news. `errors` holds the text to quote for a run, if that was asked for."""
    lines = []
    for turn, trouble in news.turns:
        lines += [*_trouble_lines(turn, trouble, errors), ""]
    lines += map(_resolved_line, news.resolved)
    if news.checked_again:
        lines.append("Resolved: the catalog can be checked again.")
    wanted = (
        filter(None, map(standing.troubles.get, map(trouble_key, each.alerting)))
        for each in standing.found.incidents
    )
    titles = [lead.title for troubles in wanted if (lead := next(troubles, None))]
    undecided = {told.title for told in news.still_open} - {each.title for each in standing.troubles.values()}
    still_open = [*titles, *sorted(undecided)]
    lines.append(
        f"Open now: {listing(list(dict.fromkeys(still_open)), 10)}."
        if still_open
        else "Nothing else is open."
    )
    lines.append(f"{name} as of {moment(standing.found.now)}. Times are {standing.clock}.")
    if news.turns:
        turn, trouble = news.turns[0]
        state = SEVERITY_WORDS[trouble.extent.severity]
        title = f"{name}: {trouble.finding.summary}"
        title = f"{state}: {title}" if turn == Turn.NEW else f"{turn}, {state.lower()}: {title}"
    else:
        what = listing([told.title for told in news.resolved], 2) or "it can be checked again"
        rest = f" ({count(len(still_open), 'incident')} still open)" if still_open else ""
        title = f"Resolved{rest}: {name}: {what}"
    return _message(title, lines, news.severity)


def _trouble_lines(turn: Turn, trouble: Trouble, errors: Mapping[int, str]) -> list[str]:
    lines = []
    for finding in trouble.findings:
        lines.append(f"{turn}, {SEVERITY_WORDS[finding.severity].lower()}: {finding.summary}")
        if finding is trouble.finding and trouble.rerun_by:
            lines.append(f"Rerun deadline: {moment(trouble.rerun_by)}")
        lines += [f"What to do: {finding.advice}", f"What happened: {finding.happened}"]
    quoted = dict.fromkeys(errors[id] for id in run_ids(trouble) if id in errors)
    return lines + [f"Error: {shortened(text, _LONGEST_ERROR)}" for text in list(quoted)[:2]]


def run_ids(trouble: Trouble) -> list[int]:
    """Return the runs in a trouble's evidence."""
    return [exhibit.run.id for finding in trouble.findings for exhibit in finding.evidence if exhibit.run]


def _resolved_line(told: Told) -> str:
    line = f"Resolved: {told.title}, first reported at {moment(told.since)}."
    if told.kind in _LOSSES:
        line += " It is no longer reported, which does not fill a gap that it left."
    return line


def unchecked_message(name: str, rounds: int, error: AdminError, as_of: str, with_details: bool) -> Message:
    often = f" {rounds:,} times in a row" if rounds > 1 else ""
    lines = [
        f"{name} could not be checked{often}, so a lost load there would go unnoticed.",
        error.title,
        f"What to do: {error.remedy}",
    ]
    if with_details and error.details:
        lines.append(f"Error: {shortened(error.details, _LONGEST_ERROR)}")
    return _message(f"Cannot be checked: {name}", [*lines, f"As of {as_of}."], Severity.CRITICAL)


def without_quotations(error: AdminError) -> AdminError:
    """Return a file's error with nothing in quotes but its name. A broken row can put data in any column."""
    end = name.end() if (name := _FILE_NAME.match(error.title)) else 0
    return AdminError(error.title[:end] + _QUOTED.sub('"…"', error.title[end:]), error.remedy)


def summary_message(
    states: Sequence[tuple[str, CatalogStanding | None, Collection[AdminError]]],
    setup_faults: Sequence[AdminError],
    computer: str,
) -> Message:
    """Return the daily summary. Each catalog has its standing if it was checked, and its alerts' faults."""
    lines, severities = [], []
    for name, standing, faults in states:
        severity = standing.severity if standing else Severity.WARNING
        severities.append(Severity.WARNING if faults and severity == Severity.INFO else severity)
        lines.append(f"{name}: {standing.found.headline if standing else 'It could not be checked.'}")
    lines += dict.fromkeys(_fault_line(fault) for _, _, faults in states for fault in faults)
    lines += map(_fault_line, setup_faults)
    troubled = sum(severity != Severity.INFO for severity in severities)
    verdict = f"{troubled:,} needing attention" if troubled else "none needs attention"
    if setup_faults and not troubled:
        verdict, severities = "but the set-up needs attention", [Severity.WARNING]
    return _message(
        f"Daily summary: {count(len(states), 'catalog')} watched, {verdict}",
        [*lines, f"Catalog Admin is watching from {computer}."],
        min(severities, key=list(Severity).index, default=Severity.INFO),
    )


def _fault_line(fault: AdminError) -> str:
    return _BREAKS.sub(" ", f"Alerts need attention: {fault}")


def with_faults(message: Message, faults: Iterable[AdminError]) -> Message:
    """Return a message that also says what is wrong with the watcher's own files."""
    lines = [f"{_fault_line(fault)} Until then, messages may be repeated." for fault in faults]
    return replace(message, body="\n".join([message.body, *lines]))


def unreachable_message(failures: Sequence[AdminError], computer: str) -> Message:
    lines = [*map(str, failures), f"Their alerts are kept on {computer}, and tried again in each round."]
    return _message(f"Alerts are not reaching {count(len(failures), 'recipient')}", lines, Severity.WARNING)


def faults_message(faults: Sequence[AdminError], computer: str) -> Message:
    return _message(f"Alerts from {computer} need attention", map(str, faults), Severity.WARNING)


def stand_in(refused: Message, name: str, cause: str) -> Message:
    """Return what to send in the place of a message whose text was refused."""
    lines = [f"The full message could not be sent here: {cause}. Open {name} in Catalog Admin."]
    return replace(_message(f"News about {name}", lines, refused.severity), topic=refused.topic)


def replaced_message(name: str, still_open: Sequence[str]) -> Message:
    lines = [
        f"{name} now holds another catalog, which is watched from here on.",
        f"These were open in the earlier one, and are no longer followed: {listing(still_open, 10)}.",
    ]
    return _message(f"Another catalog: {name}", lines, Severity.WARNING)


def trial_message(computer: str) -> Message:
    lines = [f"Alerts from Catalog Admin on {computer} will arrive here. Nothing needs doing."]
    return _message("Test message from Catalog Admin", lines, Severity.INFO)


def dropped_message(name: str, number: int) -> Message:
    lines = [f"Too many were waiting to be sent. Open {name} in Catalog Admin to see what happened."]
    return _message(f"{name}: {count(number, 'older alert')} left out", lines, Severity.WARNING)
