from pathlib import Path

import pytest

from coreness.curation.features import choose_model
from coreness.foundation.checks import check_path


@pytest.mark.parametrize("name", ["absent", "file/below", "folder"])
def test_what_is_no_file_is_called_absent(name):
    Path("file").touch()
    Path("folder").mkdir()
    check_path(Path("file"), "there is no")
    check_path(Path("folder"), "there is no", or_folder=True)
    with pytest.raises(ValueError, match=f"^there is no {name}$"):
        check_path(Path(name), "there is no")


def test_a_source_that_cannot_be_reached_is_not_called_absent(select):
    Path("loop").symlink_to("loop")  # unlike a lack of permission, this stops root too
    code, _, err = select("loop/photos")
    assert code == 1
    assert "Too many levels of symbolic links" in err


@pytest.mark.parametrize("model", ["loop/model", "model", "local-dir:loop/model"])
def test_a_model_folder_that_cannot_be_reached_is_not_called_absent(model):
    Path("loop").symlink_to("loop")
    Path("model").mkdir()
    Path("model/config.json").symlink_to("../loop")
    with pytest.raises(OSError, match="Too many levels of symbolic links"):
        choose_model(model, None, None)
