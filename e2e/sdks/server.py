"""An MCP server on the Python SDK, which says on which port it listens."""

import socket
import sys
from typing import Literal

import anyio
import uvicorn
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("python", host="127.0.0.1", log_level="ERROR")
stalls = []


class Order(BaseModel):
    item: str
    count: int
    size: Literal["small", "large"] = "small"
    note: str | None = None


class Consent(BaseModel):
    sure: bool


@server.tool()
async def order(order: Order, ctx: Context) -> Order:
    await ctx.info("taking the order")
    return order


@server.tool()
async def stall(ctx: Context) -> str:
    await ctx.report_progress(1, 2, "half way")
    try:
        await anyio.sleep_forever()
    finally:
        stalls.append("stopped")


@server.resource("notes://stalls")
def stalled() -> str:
    return " ".join(stalls)


@server.tool()
async def ask(ctx: Context) -> str:
    answer = await ctx.elicit("Are you sure?", Consent)
    return f"{answer.action} {getattr(answer, 'data', '')}"


@server.resource("notes://{name}")
def note(name: str) -> str:
    return f"A note on {name}."


listener = socket.create_server(("127.0.0.1", 0))
print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
