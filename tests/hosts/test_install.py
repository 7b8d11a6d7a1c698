import json

import pytest

from memkeel import MemkeelError, Workspace
from memkeel.config import Config
from memkeel.hosts import doctor, resident
from memkeel.hosts.install import install, uninstall
from memkeel.hosts.receipt import load_receipt
from memkeel.hosts.registry import NAMES, load_host
from memkeel.hosts.services import Services
from memkeel.workspace.discovery import Area
from tests.samples import read, write

OWN_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
SETTINGS = {
    "openclaw": ("openclaw.json", "// mine\n{\n  gateway: { auth: { token: 'hunter2-zebra' } }, // keep\n}\n"),
    "claude-code": (
        "settings.json",
        json.dumps({"env": {"K": "hunter2-zebra"}, "hooks": {"Stop": [OWN_HOOK]}}, indent=4),
    ),
    "codex": ("config.toml", '# mine\r\nmodel = "m1"\r\n\r\n[mcp_servers.a.env]\r\nTOKEN = "hunter2-zebra"\r\n'),
    "hermes": ("config.yaml", "# mine\nmodel:\n  api_key: hunter2-zebra\nplugins:\n  enabled:\n  - other\n"),
    "gemini-cli": ("settings.json", '\ufeff{"general": {"vimMode": true}}'),
}


@pytest.fixture
def services():
    yield Services(Config())
    resident.stop()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("has_settings", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_install_can_be_repeated_and_uninstall_leaves_every_byte(services, name, has_settings):
    host = load_host(name)
    host.folder.mkdir()
    if has_settings:
        write(host.folder / SETTINGS[name][0], SETTINGS[name][1])
    before = contents(host.folder)
    changes = install(host, services)
    installed = contents(host.folder)
    assert "memkeel" in changes.diff
    assert "hunter2" not in changes.diff + load_receipt(name).model_dump_json()
    assert install(host, services).files == []
    assert contents(host.folder) == installed != before
    uninstall(host, services)
    assert contents(host.folder) == before


@pytest.fixture
def claude(services):
    host = load_host("claude-code")
    write(host.folder / "settings.json", SETTINGS["claude-code"][1])
    install(host, services)
    return host


def edit_settings(host, change):
    settings = json.loads(read(host.folder / "settings.json"))
    change(settings)
    write(host.folder / "settings.json", json.dumps(settings))


def test_uninstall_keeps_what_the_owner_added_since(claude, services):
    edit_settings(claude, lambda settings: settings["hooks"]["PreToolUse"].append(OWN_HOOK))
    uninstall(claude, services)
    assert json.loads(read(claude.folder / "settings.json"))["hooks"] == {"Stop": [OWN_HOOK], "PreToolUse": [OWN_HOOK]}


def test_a_check_does_not_put_uninstalled_hooks_back(claude, services):
    workspace = Workspace(claude.folder)
    workspace.init()
    uninstall(claude, services)
    assert workspace.check().findings == []


@pytest.mark.parametrize(("text", "cause"), [("{oops", "not valid JSON"), ('{"hooks": 3}', "hooks is not a table")])
def test_settings_that_cannot_be_merged_are_left_alone(services, text, cause):
    host = load_host("claude-code")
    settings = write(host.folder / "settings.json", text)
    with pytest.raises(MemkeelError, match=cause):
        install(host, services)
    assert read(settings) == text


def test_doctor_runs_the_hook_and_notices_when_it_is_gone(claude, services, tmp_path, home):
    def examine():
        return "\n".join(f"{d.level} {d.message}" for d in doctor.examine_host(claude, services, Area.of(tmp_path)))

    write(home / "memkeel/config.toml", "[model]\nencoder = false\n")
    assert "ok the hook held a test grant" in examine()
    assert "warning Claude Code has not run the hook yet" in examine()
    edit_settings(claude, lambda settings: settings["hooks"].pop("Stop"))
    assert "has lost memkeel's hooks.Stop" in examine()
    install(claude, services)
    assert "problem" not in examine()


@pytest.mark.parametrize(("wanted", "prepared"), [(True, False), (True, True), (False, False)])
def test_doctor_says_when_a_wanted_referee_is_missing(claude, tmp_path, home, monkeypatch, wanted, prepared):
    write(home / "memkeel/config.toml", "[model]\nencoder = false\n")
    monkeypatch.setattr(doctor.referee_files, "is_prepared", lambda: prepared)
    found = doctor.examine_host(claude, Services(Config(model={"referee": wanted})), Area.of(tmp_path))
    assert [one.level for one in found if "referee" in one.message] == ["warning"] * (wanted and not prepared)
