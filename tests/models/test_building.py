import os

import pytest

from memkeel.errors import ModelUnavailableError
from memkeel.models.base import PRETRAINED
from memkeel.models.building import build_missing


def build(cache, name, write=lambda _origin, folder: (folder / "weights").touch()):
    build_missing("encoder", PRETRAINED, cache / "source", cache / "lock", {cache / name: write})


def folders(cache):
    return {path.name for path in cache.iterdir() if path.is_dir()}


def test_a_new_version_leaves_the_one_before_it_and_every_other_model(tmp_path):
    older, old, new = (f"referee-{digit * 12}" for digit in "f0a")
    others = {f"referee-words-{'1' * 12}", f"referee-base-{'1' * 12}", f"warrant-{'2' * 12}", "referee-mine"}
    for built_at, name in enumerate([*others, older, old]):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (built_at, built_at))
    build(tmp_path, new)
    assert folders(tmp_path) == {*others, old, new}


def test_a_failed_build_names_the_cause_drops_nothing_and_is_done_again(tmp_path):
    def fill_the_disk(_origin, folder):
        (folder / "half").touch()
        raise OSError("No space left on device")

    *kept, new = (f"warrant-{digit * 12}" for digit in "123")
    for name in kept:
        (tmp_path / name).mkdir()
    with pytest.raises(ModelUnavailableError, match="cannot build the encoder: No space left"):
        build(tmp_path, new, fill_the_disk)
    assert folders(tmp_path) == {*kept, f"{new}.partial"}
    build(tmp_path, new)
    assert [path.name for path in (tmp_path / new).iterdir()] == ["weights"]
