"""Each client in its documented async use. A call gives the text and the output tokens.

A client is made once, and so are its messages and tools. The SDKs stream through their plain
event iterators, which cost less than their helpers that build a message.
"""

from collections.abc import Awaitable, Callable

from benchmarks.providers.work import EVENTS, HISTORY, MODELS, PROMPT, TOOLS

Call = Callable[[], Awaitable[tuple[str, int]]]


def _turns(case: str) -> list[tuple[str, str]]:
    return HISTORY if case == "history" else [("user", PROMPT)]


def _request(api: str, case: str, tools: list[dict], field: str = "messages") -> dict:
    messages = [{"role": role, "content": text} for role, text in _turns(case)]
    return {"model": MODELS[api], field: messages} | ({"tools": tools} if case == "history" else {})


def troth(api: str, case: str, root: str) -> Call:
    from troth.core.models import AssistantMessage, ToolSchema, UserMessage
    from troth.providers import connect

    base_url = f"{root}/v1" if api.startswith("openai") else root
    model = connect(f"{api}:{MODELS[api]}", base_url=base_url, api_key="x")
    kinds = {"user": UserMessage, "assistant": AssistantMessage}
    messages = [kinds[role](text) for role, text in _turns(case)]
    tools = [ToolSchema(**tool) for tool in TOOLS] if case == "history" else []

    async def call() -> tuple[str, int]:
        parts: list[str] = []
        on_delta = parts.append if case in EVENTS else None
        reply = await model.generate(messages, tools=tools, on_delta=on_delta)
        if api != "ollama" and not reply.usage.cost:
            raise RuntimeError(f"{model.name} was not priced, so pricing was not timed.")
        return "".join(parts) if on_delta else reply.text, reply.usage.output_tokens

    return call


def _responses(case: str, root: str) -> Call:
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=f"{root}/v1", api_key="x")
    tools = [{"type": "function", "strict": False, **tool} for tool in TOOLS]
    request = _request("openai", case, tools, "input")

    async def call() -> tuple[str, int]:
        response = await client.responses.create(**request)
        return response.output_text, response.usage.output_tokens

    async def stream() -> tuple[str, int]:
        parts = []
        async for event in await client.responses.create(**request, stream=True):
            if event.type == "response.output_text.delta":
                parts.append(event.delta)
        return "".join(parts), event.response.usage.output_tokens

    return stream if case in EVENTS else call


def _chat(case: str, root: str) -> Call:
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=f"{root}/v1", api_key="x")
    request = _request("openai-chat", case, [{"type": "function", "function": t} for t in TOOLS])

    async def call() -> tuple[str, int]:
        completion = await client.chat.completions.create(**request)
        return completion.choices[0].message.content, completion.usage.completion_tokens

    async def stream() -> tuple[str, int]:
        parts, options = [], {"stream": True, "stream_options": {"include_usage": True}}
        async for chunk in await client.chat.completions.create(**request, **options):
            if chunk.choices:
                parts.append(chunk.choices[0].delta.content or "")
        return "".join(parts), chunk.usage.completion_tokens

    return stream if case in EVENTS else call


def _anthropic(case: str, root: str) -> Call:
    from anthropic import AsyncAnthropic

    client = AsyncAnthropic(base_url=root, api_key="x")
    tools = [
        {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
        for t in TOOLS
    ]
    request = _request("anthropic", case, tools) | {"max_tokens": 16_000}

    async def call() -> tuple[str, int]:
        message = await client.messages.create(**request)
        return message.content[0].text, message.usage.output_tokens

    async def stream() -> tuple[str, int]:
        parts, tokens = [], 0
        async for event in await client.messages.create(**request, stream=True):
            if event.type == "content_block_delta":
                parts.append(event.delta.text)
            elif event.type == "message_delta":
                tokens = event.usage.output_tokens
        return "".join(parts), tokens

    return stream if case in EVENTS else call


def _gemini(case: str, root: str) -> Call:
    from google import genai
    from google.genai import types

    client = genai.Client(api_key="x", http_options={"base_url": root})
    contents = [
        types.Content(role="user" if role == "user" else "model", parts=[types.Part(text=text)])
        for role, text in _turns(case)
    ]
    functions = [
        types.FunctionDeclaration(
            name=t["name"], description=t["description"], parameters_json_schema=t["parameters"]
        )
        for t in (TOOLS if case == "history" else ())
    ]
    config = types.GenerateContentConfig(
        tools=[types.Tool(function_declarations=functions)] if functions else None,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )
    request = {"model": MODELS["gemini"], "contents": contents, "config": config}

    async def call() -> tuple[str, int]:
        response = await client.aio.models.generate_content(**request)
        return response.text, response.usage_metadata.candidates_token_count

    async def stream() -> tuple[str, int]:
        parts = []
        async for chunk in await client.aio.models.generate_content_stream(**request):
            parts.append(chunk.text)
        return "".join(parts), chunk.usage_metadata.candidates_token_count

    return stream if case in EVENTS else call


def _ollama(case: str, root: str) -> Call:
    from ollama import AsyncClient

    client = AsyncClient(root)
    request = _request("ollama", case, [{"type": "function", "function": t} for t in TOOLS])

    async def call() -> tuple[str, int]:
        response = await client.chat(**request)
        return response.message.content, response.eval_count

    async def stream() -> tuple[str, int]:
        parts = []
        async for part in await client.chat(**request, stream=True):
            parts.append(part.message.content)
        return "".join(parts), part.eval_count

    return stream if case in EVENTS else call


def sdk(api: str, case: str, root: str) -> Call:
    makers = {"openai": _responses, "openai-chat": _chat, "anthropic": _anthropic}
    return (makers | {"gemini": _gemini, "ollama": _ollama})[api](case, root)
