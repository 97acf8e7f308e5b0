"""Each version of the stored files still opens."""

import shutil
from datetime import time

from catalog_admin.service.alerts.checking import CheckOptions
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import key_of
from catalog_admin.service.alerts.watcher import CatalogWatch
from catalog_admin.service.user_data import alert_setup, mutes
from tests.receivers import Webhook
from tests.support import SAMPLES


def test_the_setup_and_mutes_of_version_1(home):
    for name in ("alerts", "mutes"):
        shutil.copy(SAMPLES / f"{name}-1.json", home / f"{name}.json")
    setup, saved = alert_setup.load(), mutes.load("server:sql01/bimlcatalog")
    assert (list(setup.destinations.values()), setup.summary_at) == (["Mail"], time(8))
    assert saved.acknowledged["failed_batch/10/"].note == "Source is down"
    assert [silence.words for silence in saved.silences] == ["Silenced until 2026-06-21 09:00."]


def test_a_message_left_waiting_by_version_1_is_sent(home):
    target = home / "gone"
    (home / "watch").mkdir()
    shutil.copy(SAMPLES / "watch-1.json", home / "watch" / f"{key_of(target)}.json")
    with Webhook() as webhook:
        destination = AlertDestination("0123456789abcdef", "Mail", webhook.address)
        CatalogWatch(target, CheckOptions()).round([destination], error_text=False)
    assert [title[:29] for title in webhook.titles()] == ["Warning: Prod: Nightly failed"]
