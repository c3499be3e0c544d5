from pathlib import Path

import pytest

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
