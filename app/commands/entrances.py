"""Commands that let other programs put questions."""

from pathlib import Path

import click

from fupan.app.options import common, role_option

commands = click.Group()


@commands.command()
@role_option
@click.option(
    "--user", metavar="NAME", default="mcp", help="Who is logged. A user of the web site brings their rights."
)
@common
def mcp(role: str | None, user: str, workspace: Path, as_json: bool) -> None:
    """Serve the workspace to an MCP client, over standard input and output."""
    from fupan.app.mcp.server import create_server
    from fupan.app.mcp.tools import Tools
    from fupan.ask.admission import admit

    create_server(Tools(admit(workspace, role, user).workspace.root, role, user)).run("stdio")
