"""The one glossary."""

from catalog_admin.domain.coverage.words import STATE_WORDS
from catalog_admin.domain.forecast.now import START_WORDS
from catalog_admin.domain.history.skips import SkipKind
from catalog_admin.domain.ledger.cells import CycleOutcome
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.service.columns.tones import RESULT_SIGNS, RESULT_TONES
from catalog_admin.service.glossary import meaning


def test_every_outcome_is_explained():
    assert [term for term in (*RunResult, *SkipKind, *START_WORDS.values()) if not meaning(term)] == []


def test_every_result_has_a_tone_and_a_sign_of_its_own():
    assert set(RESULT_TONES) == set(RunResult)
    assert len(set(RESULT_SIGNS.values())) == len(RunResult)


def test_the_vendors_names_stand_beside_ours():
    assert "Cancel" in meaning("Skip (C)")
    assert "Rollback" in meaning("Retry (R)")


def test_a_term_is_found_in_the_plural_and_with_a_remark():
    assert meaning("Silent skips") == meaning(RunResult.SILENT)
    assert (
        meaning("Unknown (S), possible skip")
        == f"{meaning(RunResult.UNKNOWN)}\n{meaning('Success (S)').splitlines()[-1]}"
    )
    assert meaning("Stuck (E)") == f"{meaning(RunResult.STUCK)}\n{meaning('Executing (E)')}"
    assert meaning("STG_Customer") == ""


def test_every_state_of_a_load_and_outcome_of_a_cycle_is_explained():
    terms = [*STATE_WORDS.values(), *(f"{outcome} cycle" for outcome in CycleOutcome)]
    assert [term for term in (*terms, "As expected", "Complete cycles") if not meaning(term)] == []
