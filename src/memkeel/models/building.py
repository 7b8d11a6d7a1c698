"""Put a model's folders into the user's cache, once, whichever process comes first."""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from memkeel.errors import ModelUnavailableError
from memkeel.models.base import Pretrained
from memkeel.models.download import base_folder

Writer = Callable[[Path, Path], None]  # from the base model's folder into an empty one

_VERSION = "-" + "[0-9a-f]" * 12


def build_missing(
    title: str, model: Pretrained, source: Path | None, lock: Path, writers: Mapping[Path, Writer]
) -> None:
    """`source` holds the base model, if it is not to be downloaded."""
    if all(folder.exists() for folder in writers):
        return
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            origin = source.expanduser() if source else base_folder(model)
            for folder, write in writers.items():
                if not folder.exists():
                    _build(origin, folder, write)
                    _drop_old_versions(folder)
    except OSError as error:
        raise ModelUnavailableError(f"cannot build the {title}: {error}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelUnavailableError(f"{origin} does not hold a whole copy of {model.repository}") from error


def _build(origin: Path, folder: Path, write: Writer) -> None:
    """A folder appears whole or not at all, so an interrupted build is simply done again."""
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    write(origin, partial)
    for path in partial.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    partial.rename(folder)


def _drop_old_versions(new: Path) -> None:
    """The version before this one stays, for a memkeel that is still running or installed beside this one."""
    others = set(new.parent.glob(new.name.rpartition("-")[0] + _VERSION)) - {new}
    for old in sorted(others, key=lambda folder: folder.stat().st_mtime)[:-1]:
        shutil.rmtree(old, ignore_errors=True)
