"""Fetch a pretrained model's files. The hub's client starts over after a process is stopped; this carries on."""

import hashlib
import sys
from pathlib import Path

from memkeel.errors import ModelUnavailableError
from memkeel.home import model_cache
from memkeel.models import base


def base_folder(model: base.Pretrained = base.PRETRAINED) -> Path:
    """A folder that holds the model: the hub's cache if it has a copy, or else ours. The caller holds a lock."""
    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(model.repository, name, revision=model.revision) for name in model.files]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    folder = model_cache() / f"{model.name}-{model.revision[:12]}"
    if missing := [name for name in model.files if not (folder / name).exists()]:
        megabytes = sum(model.files[name].size for name in missing) // 10**6
        print(f"memkeel: downloading its {model.title}, once ({megabytes} MB)", file=sys.stderr)
        folder.mkdir(exist_ok=True)
        for name in missing:
            _fetch(folder / name, model)
    return folder


def _fetch(path: Path, model: base.Pretrained) -> None:
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get

    partial, expected = path.with_name(f"{path.name}.partial"), model.files[path.name]
    partial.touch()
    with partial.open("rb+") as file:
        if (done := file.seek(0, 2)) < expected.size:
            url = hf_hub_url(model.repository, path.name, revision=model.revision)
            try:
                http_get(url, file, resume_size=done, expected_size=expected.size, displayed_filename=path.name)
            except Exception as error:  # the hub's client lets its HTTP library's own errors through
                reason = str(error).partition("\n")[0][:160] or type(error).__name__
                raise ModelUnavailableError(f"cannot download {model.repository} ({reason})") from error
        file.seek(0)
        whole = hashlib.file_digest(file, "sha256").hexdigest() == expected.sha256
    if not whole:
        partial.unlink()
        raise ModelUnavailableError(f"the download of {path.name} was damaged, and will be fetched again")
    partial.rename(path)
