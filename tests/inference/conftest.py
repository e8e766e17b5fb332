import shutil

import pytest

from lungscreen.inference.repository import shipped_models


@pytest.fixture
def site(tmp_path):
    """Puts copies of shipped models in a site's repository, and gives the last one's version folder."""

    def copy(*models):
        folders = [shutil.copytree(shipped_models() / model, tmp_path / "site" / model) for model in models]
        return folders[-1] / "1"

    copy.path = tmp_path / "site"
    return copy
