"""The same turn behind Starlette: by LangGraph on SQLite, or by plain code that stores nothing."""

import contextlib
import json
import socket
import sys
import uuid

import uvicorn
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

from benchmarks.serve.work import look_up, pieces_for


@contextlib.asynccontextmanager
async def _bare():
    async def turn(prompt):
        await look_up(7)
        async for piece in pieces_for(prompt):
            yield piece

    yield turn


@contextlib.asynccontextmanager
async def _langgraph():
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.config import get_stream_writer
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    async def model(state):
        if len(state["messages"]) == 1:
            call = {"name": "look_up", "args": {"order": 7}, "id": "1"}
            return {"messages": [AIMessage("", tool_calls=[call])]}
        write, said = get_stream_writer(), []  # Its lightest way to stream.
        async for piece in pieces_for(state["messages"][0].content):
            said.append(piece)
            write(piece)
        return {"messages": [AIMessage("".join(said))]}

    shape = (
        StateGraph(MessagesState).add_node("model", model).add_node("tools", ToolNode([look_up]))
    )
    shape.add_edge(START, "model").add_edge("tools", "model")
    shape.add_conditional_edges("model", tools_condition)
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = shape.compile(checkpointer=saver)

        def turn(prompt):
            config = {"configurable": {"thread_id": uuid.uuid4().hex}}
            return graph.astream({"messages": [prompt]}, config, stream_mode="custom")

        yield turn


def _app(runtime):
    @contextlib.asynccontextmanager
    async def lifespan(_):
        async with runtime() as turn:
            yield {"turn": turn}

    async def complete(request):
        prompt = (await request.json())["messages"][0]["content"]

        async def chunks():
            async for piece in request.state.turn(prompt):
                yield f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n"
            yield "data: [DONE]\n\n"

        return StreamingResponse(chunks(), media_type="text/event-stream")

    routes = [Route("/v1/chat/completions", complete, methods=["POST"])]
    return Starlette(routes=routes, lifespan=lifespan)


if __name__ == "__main__":
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(2048)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    app = _app({"bare": _bare, "langgraph": _langgraph}[sys.argv[1]])
    uvicorn.Server(uvicorn.Config(app, loop="asyncio", log_level="warning")).run([listener])
