"""What each known setting means, and which values it takes."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from catalog_admin.domain.catalog.settings import (
    EXPIRY,
    EXPIRY_CAP_HOURS,
    EXPIRY_SINCE,
    LARGEST_INT,
    PRESERVE_SKIPS,
    RETRY_LIMIT,
    USE_UTC,
    Setting,
    Settings,
    effective_expiry,
    expiry_mistake,
    expiry_words,
    whole_number,
)
from catalog_admin.domain.wording import count, listing
from catalog_admin.errors import AdminError

CODE = "BimlFlex"
LONGEST_VALUE = 4000
_SWITCH_VALUES = {"Y": "Y", "YES": "Y", "N": "N", "NO": "N"}


class SettingTopic(StrEnum):
    RESTARTS = "Restarts"
    LOGGING = "Logging"
    RETENTION = "Retention"
    OTHER = "Other"
    DEPLOYMENT = "Deployment"


class Form(Enum):
    NUMBER = auto()
    SWITCH = auto()
    TEXT = auto()
    FIXED = auto()


@dataclass(frozen=True)
class Meaning:
    topic: SettingTopic
    form: Form
    text: str
    unit: str = ""
    lowest: int = 0
    highest: int = LARGEST_INT

    @property
    def allowed(self) -> str:
        if self.form == Form.NUMBER:
            unit = f" of {self.unit}s" if self.unit else ""
            return f"a whole number{unit}, from {self.lowest} to {self.highest}"
        texts = {Form.SWITCH: "Y or N", Form.TEXT: f"any text of up to {LONGEST_VALUE:,} characters"}
        return texts.get(self.form, "no other value")

    def stored(self, text: str) -> str | None:
        """Return the value to store for typed text, or None if it is not valid."""
        if self.form == Form.NUMBER:
            number = whole_number(text)
            return str(number) if number is not None and self.lowest <= number <= self.highest else None
        if self.form == Form.SWITCH:
            return _SWITCH_VALUES.get(text.strip().upper())
        storable = not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text)
        return text if self.form == Form.TEXT and len(text) <= LONGEST_VALUE and storable else None


def _retention(what: str) -> Meaning:
    return Meaning(
        SettingTopic.RETENTION, Form.NUMBER, f"How long the catalog keeps {what}.", "day", 1, 36_500
    )


_VERSION = Meaning(
    SettingTopic.DEPLOYMENT, Form.FIXED, "Written by the deployment of the catalog, and read-only here."
)
_UNKNOWN = Meaning(
    SettingTopic.OTHER, Form.TEXT, "Not a setting that Catalog Admin knows, so its value is not checked."
)
KNOWN = {
    EXPIRY: Meaning(
        SettingTopic.RESTARTS,
        Form.NUMBER,
        "A start ignores a skip flag that is older than this, and loads. At 0, flags never expire.",
        "hour",
        highest=EXPIRY_CAP_HOURS,
    ),
    PRESERVE_SKIPS: Meaning(
        SettingTopic.RESTARTS,
        Form.SWITCH,
        "Records a Data Factory skip as Skipped instead of Success. SSIS is unaffected.",
    ),
    RETRY_LIMIT: Meaning(
        SettingTopic.RESTARTS,
        Form.NUMBER,
        "While an earlier run of a package is still recorded as executing, starts abort. "
        "The start that reaches this number goes ahead regardless.",
    ),
    "PipelineRetryLimit": Meaning(
        SettingTopic.OTHER,
        Form.NUMBER,
        "No published procedure of the catalog reads it, so it may have no effect.",
    ),
    USE_UTC: Meaning(
        SettingTopic.LOGGING,
        Form.SWITCH,
        "Records times in UTC instead of the server's local time. Changing it shifts every flag's age.",
    ),
    "LogTaskExecution": Meaning(SettingTopic.LOGGING, Form.SWITCH, "Logs each task within a package."),
    "AuditConfigVariable": Meaning(
        SettingTopic.LOGGING, Form.SWITCH, "Logs the values of configuration variables."
    ),
    "AuditLogRetentionPeriod": _retention("its audit log"),
    "ConfigVariablePeriod": _retention("past values of configuration variables"),
    "RowAuditRetentionPeriod": _retention("audited rows"),
    "RowCountRetentionPeriod": _retention("row counts, which are the best evidence of a real load"),
    "TaskExecutionRetentionPeriod": _retention("the log of tasks"),
    "SSISDB": Meaning(SettingTopic.OTHER, Form.TEXT, "The name of the SSIS catalog database."),
}
TOPICS = tuple(SettingTopic)
NEWER_KEYS = (EXPIRY, PRESERVE_SKIPS)
_VERSION_KEYS = ("DatabaseVersion", "RequiredBundleVersion")
VENDORS_KEYS = (*KNOWN, *_VERSION_KEYS)
_SPELLINGS = {key.lower(): key for key in KNOWN}


def known_key(setting: Setting) -> str | None:
    """Return the key in its usual spelling, if the catalog reads this row as a known setting."""
    is_read = setting.code.rstrip().lower() == CODE.lower()
    return _SPELLINGS.get(setting.key.rstrip().lower()) if is_read else None


def is_private_setting(key: str, value: str | None) -> bool:
    """Whether a value can be customer data, as under any key but the vendor's. It may be a password."""
    return bool(value) and key.rstrip().lower() not in map(str.lower, VENDORS_KEYS)


def meaning_of(setting: Setting) -> Meaning:
    if setting.key.rstrip().lower() in map(str.lower, _VERSION_KEYS):
        return _VERSION
    return KNOWN.get(known_key(setting) or "", _UNKNOWN)


def full_name(setting: Setting) -> str:
    return f"{setting.code}/{setting.key}"


def value_words(value: str | None) -> str:
    """Return a stored value as text that shows NULL, an empty string and stray spaces."""
    if value is None:
        return "NULL"
    return value if value and value == value.strip() and value != "NULL" else f'"{value}"'


def effect_words(setting: Setting) -> str:
    """Return the effect of the stored value, such as "On" or "90 days", or "" if it needs no words."""
    meaning, number = meaning_of(setting), whole_number(setting.value)
    if known_key(setting) == EXPIRY:
        return expiry_words(effective_expiry(setting.value)).capitalize()
    if mistake(setting):
        return "Not valid"
    if meaning.form == Form.SWITCH:
        return "On" if (setting.value or "").rstrip().upper() == "Y" else "Off"
    return count(number, meaning.unit) if meaning.unit and number is not None else ""


def mistake(setting: Setting) -> str | None:
    """Return why the stored value probably does not do what was meant, or None."""
    if known_key(setting) == EXPIRY:
        return expiry_mistake(setting.value)
    meaning, text = meaning_of(setting), setting.value or ""
    if meaning.form == Form.SWITCH:
        valid = text.rstrip().upper() in ("Y", "N")
    else:
        valid = meaning.form != Form.NUMBER or meaning.stored(text) is not None
    shown = value_words(setting.value)
    if valid:
        return None
    effect = _retry_limit_effect(setting) if known_key(setting) == RETRY_LIMIT else ""
    return f"{shown} is not {meaning.allowed}. {effect}".rstrip()


def _retry_limit_effect(setting: Setting) -> str:
    limit = Settings((setting,)).retry_limit
    if limit is None:
        return "A start that meets a run still recorded as executing will fail."
    return (
        "The limit is never reached." if limit > 0 else "A start never aborts, so two copies can run at once."
    )


def value_to_store(setting: Setting, text: str) -> str:
    meaning = meaning_of(setting)
    if meaning.form == Form.FIXED:
        raise AdminError(f"{setting.key} is read-only.", "Only a deployment of the catalog changes it.")
    if (value := meaning.stored(text)) is None:
        shown = "".join(letter if letter.isprintable() else "?" for letter in text[:40])
        hint = f" {expiry_mistake(shown) or 'Use 0 for never.'}" if known_key(setting) == EXPIRY else ""
        raise AdminError(f'{setting.key} cannot be set to "{shown}".', f"It takes {meaning.allowed}.{hint}")
    return value


def missing_key(key: str) -> AdminError:
    """Return the error for a known setting that this catalog lacks."""
    upgrade = f"The catalog must be upgraded to {EXPIRY_SINCE}."
    remedy = upgrade if key in NEWER_KEYS else "Only a deployment of the catalog adds settings."
    return AdminError(f"This catalog has no {key}.", f"{remedy} Adding a row by hand would do nothing.")


def find_setting(settings: Settings, name: str) -> Setting:
    """Return the setting named by `KEY` or `CODE/KEY`, in any letter case. Raises AdminError."""
    wanted = name.strip().lower()
    for setting in settings.rows:
        if f"{setting.code.rstrip()}/{setting.key.rstrip()}".lower() == wanted:
            return setting
    if usual := settings.find(wanted):
        return usual
    if key := _SPELLINGS.get(wanted.removeprefix(f"{CODE.lower()}/")):
        raise missing_key(key)
    matches = [setting for setting in settings.rows if setting.key.rstrip().lower() == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = ", ".join(map(full_name, matches))
        raise AdminError(f'"{name}" names {len(matches)} settings.', f"Use one of: {names}.")
    similar = [setting.key for setting in settings.rows if wanted in setting.key.lower()]
    remedy = f"Similar keys: {listing(similar, 5)}." if similar else "The settings command lists them."
    raise AdminError(f'This catalog has no setting "{name}", and none is ever added.', remedy)
