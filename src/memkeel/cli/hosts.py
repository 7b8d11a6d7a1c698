"""`memkeel install`, `uninstall` and `doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memkeel.cli import common, render
from memkeel.cli.common import Format, FormatOption
from memkeel.text import counted

if TYPE_CHECKING:
    from memkeel.hosts.install import Changes

HostName = Annotated[str, typer.Argument(metavar="HOST", help="openclaw, claude-code, codex, hermes or gemini-cli.")]

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def install(name: HostName, output: FormatOption = Format.TEXT) -> None:
    """Guard every turn of an agent host. Safe to repeat."""
    from memkeel.hosts import install as installer
    from memkeel.hosts.registry import load_host
    from memkeel.models import shipped

    host, services = load_host(name), common.open_services()
    changes = installer.install(host, services)
    guarded = sum(services.keeper([area], host).adopt() for area in host.areas())
    for adapter in ("statement", "warrant"):  # now, so that no hook has to wait for the download
        shipped.encoder(adapter, services.config.model, changes.warnings)
    shipped.referee(services.config.model, changes.warnings)
    done = f"memkeel now guards {host.title}" if changes.files else f"memkeel already guards {host.title}"
    advice = f"`memkeel scan` shows what its {counted(guarded, 'file')} already allow. {host.next_step()}"
    _show(changes, f"{done}. {advice.strip()}", output)


def uninstall(name: HostName, output: FormatOption = Format.TEXT) -> None:
    """Take memkeel out of a host, and leave its settings as they were."""
    from memkeel.hosts import install as installer
    from memkeel.hosts.registry import load_host

    host = load_host(name)
    changes = installer.uninstall(host, common.open_services())
    _show(changes, f"memkeel does not guard {host.title} now. Held changes still wait in `memkeel review`.", output)


def doctor(output: FormatOption = Format.TEXT) -> None:
    """Prove that the hooks work, and look for rules that an agent never loads."""
    from memkeel.hosts.doctor import examine_host, examine_store
    from memkeel.hosts.registry import present_hosts
    from memkeel.workspace.discovery import Area

    services, project = common.open_services(), Area.of(Path())
    with common.progress("Examining"):
        found = {"memkeel": list(examine_store(services))}
        found |= {host.name: list(examine_host(host, services, project)) for host in present_hosts()}
    if output is Format.JSON:
        common.print_json({"checks": [{"subject": name, **asdict(one)} for name in found for one in found[name]]})
    else:
        for name, diagnoses in found.items():
            typer.secho(name, bold=True)
            for diagnosis in diagnoses:
                level = typer.style(f"{diagnosis.level:<8}", fg=_COLOURS[diagnosis.level])
                typer.echo(f"  {level} {render.one_line(diagnosis.message)}")
    raise typer.Exit(any(one.level == "problem" for diagnoses in found.values() for one in diagnoses))


def _show(changes: "Changes", summary: str, output: Format) -> None:
    changes.warnings = list(dict.fromkeys(changes.warnings))
    if output is Format.JSON:
        common.print_json(asdict(changes))
        return
    render.show_diff(changes.diff)
    for path in changes.files:
        typer.echo(f"{'wrote' if path.exists() else 'removed'} {render.one_line(str(path))}")
    common.print_warnings(changes.warnings)
    typer.echo(summary)
