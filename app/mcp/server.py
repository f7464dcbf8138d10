"""The tools as a server, with the page that shows a chart in a client that has MCP Apps."""

from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from mcp.server import MCPServer
from mcp.server.apps import Apps
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.resources import FunctionResource
from mcp.types import CallToolResult, ResourceLink, TextContent, ToolAnnotations
from pydantic import BaseModel

from fupan.app.mcp.results import MOST_BYTES, Chart
from fupan.app.mcp.tools import Tools
from fupan.wording import template_text

VIEW = "ui://fupan/chart.html"
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
DRAFTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)
"""It changes no data, and may leave a draft report for a person to review."""


def create_server(tools: Tools) -> MCPServer:
    apps = Apps()
    apps.add_resource(FunctionResource(uri=VIEW, name="chart", fn=_view))
    apps.tool(resource_uri=VIEW, description=getdoc(tools.chart), annotations=READS)(_packed(tools.chart))
    instructions = template_text("mcp/instructions.jinja")
    server = MCPServer("fupan", instructions=instructions, version=version("fupan"), extensions=[apps], log_level=None)
    for tool in (tools.search_dictionary, tools.query_metrics, tools.run_sql, tools.search_cases):
        server.add_tool(_packed(tool), description=getdoc(tool), annotations=READS)
    for slow in (tools.retrospective, tools.ask):
        server.add_tool(_packed(slow), description=getdoc(slow), annotations=DRAFTS)
    return server


def _packed(tool: Callable[..., BaseModel]) -> Callable[..., Any]:
    """The SDK's own text would be indented, and so twice as long."""

    @wraps(tool)
    def call(**arguments: Any) -> CallToolResult:
        result = tool(**arguments)
        if len((text := result.model_dump_json()).encode()) > MOST_BYTES:
            raise ToolError(f"the result is larger than the limit of {MOST_BYTES:,} bytes. Ask for less at a time.")
        packed = CallToolResult(content=[TextContent(text=text)], structured_content=result.model_dump(mode="json"))
        if isinstance(result, Chart):
            packed.content.append(ResourceLink(uri=result.page.as_uri(), name=result.page.name, mime_type="text/html"))
        return packed

    return call


def _view() -> str:
    from plotly.offline import get_plotlyjs

    scripts = "".join(f"<script>{script}</script>" for script in (get_plotlyjs(), template_text("mcp/chart.js")))
    return template_text("mcp/chart.jinja") + scripts
