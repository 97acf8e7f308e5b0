"""Reading what a user types into a what-if or a period. Each raises ValueError with the remedy."""

from datetime import date

from catalog_admin.domain.catalog.settings import whole_number

MOST_LANES = 9_999


def lanes_from(text: str) -> int:
    lanes = whole_number(text)
    if lanes is None or not 1 <= lanes <= MOST_LANES:
        raise ValueError(f"Give the packages at once as a whole number from 1 to {MOST_LANES}.")
    return lanes


def percent_from(text: str) -> int:
    percent = whole_number(text.strip().removesuffix("%"))
    if percent is None or not 1 <= percent <= 100:
        raise ValueError("Give the time saved as a whole percentage from 1 to 100.")
    return percent


def day_from(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ValueError("Write the date as 2026-10-05.") from None
