"""What every client asks, and what the server answers. It imports nothing that is timed."""

MODELS = {
    "openai": "gpt-5",
    "openai-chat": "gpt-5",
    "anthropic": "claude-sonnet-4-5",
    "gemini": "gemini-2.5-flash",
    "ollama": "qwen3",
}
SDKS = {  # Each API's distribution and module.
    "openai": ("openai", "openai"),
    "openai-chat": ("openai", "openai"),
    "anthropic": ("anthropic", "anthropic"),
    "gemini": ("google-genai", "google.genai"),
    "ollama": ("ollama", "ollama"),
}
CASES = {  # Each case's label, and its units in a second.
    "import": ("Import, ms", 1e3),
    "first": ("Import and first call, ms", 1e3),
    "call": ("One call, µs", 1e6),
    "history": ("One call, 20 messages and 5 tools, µs", 1e6),
    "stream": ("10,000-event stream, ms", 1e3),
    "paced": ("500 events 1 ms apart, ms", 1e3),
}
EVENTS = {"stream": 10_000, "paced": 500}
PACE_SECONDS = 0.001

PROMPT = "What is the capital of France?"
ANSWER = "The capital of France is Paris."
INPUT_TOKENS = 14
HISTORY = [
    ("assistant" if n % 2 else "user", f"Note {n}. " + "The parcel left the depot at noon. " * 6)
    for n in range(19)
] + [("user", PROMPT)]
_PARAMETERS = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "What to look for."},
        "limit": {"type": "integer", "description": "How many to give."},
        "order": {"type": "string", "enum": ["newest", "oldest"]},
    },
    "required": ["query"],
}
TOOLS = [
    {"name": f"find_{things}", "description": f"Find {things}.", "parameters": _PARAMETERS}
    for things in ("parcels", "depots", "drivers", "routes", "invoices")
]


def pieces(case: str) -> list[str]:
    """The reply's text, as it is streamed. Each piece counts as a token."""
    return [f" w{n}" for n in range(EVENTS[case])] if case in EVENTS else [ANSWER]
