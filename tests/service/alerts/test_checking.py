"""Checking again and again must not lock a login."""

import pytest

from catalog_admin.service.alerts import checking
from catalog_admin.service.opening import LoginFailed
from catalog_admin.service.user_data.profiles import Address, Auth, Profile


def test_a_refused_password_is_not_tried_again_until_it_changes(monkeypatch):
    tried = []

    def refuse(_target, _work, password):
        tried.append(password)
        raise LoginFailed("The login failed.", "Check the password.")

    monkeypatch.setattr(checking, "open_target", refuse)
    checker = checking.Checker(
        Profile("Live", Address("db", "Catalog", Auth.SQL, "app")), checking.CheckOptions()
    )
    for password in "old", "old", "old", "new":
        monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", password)
        with pytest.raises(LoginFailed):
            checker.check()
    assert tried == ["old", "new"]
