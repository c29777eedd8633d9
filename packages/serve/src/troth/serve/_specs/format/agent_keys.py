"""The schema of what any agent may say: alone, as a member or as a node."""

from troth.serve._specs.format import kinds as k
from troth.serve._specs.format.kinds import Schema

PROFILES = ("code_change", "research", "file_task", "text_answer")
MASKS = ("mask_secrets", "mask_personal_data")
CODE = "FILE.py:NAME, from the spec's folder, or package.module:NAME"
_HEADERS = k.named("HTTP headers. A secret is written as ${NAME}.", k.text("A header's value."))
_MAX_OUTPUT = k.count("A longer result is cut.")
_ONLY = k.some(k.word("Offer only these tools."))
_ENCODING = k.word("The encoding of files that are not UTF-8, such as cp1251.")
_ENV = k.named("Variables to add.", k.text("A value. A secret is written as ${NAME}."))

TESTS = {
    "equals": k.anything("Equal to this. Text is compared trimmed and in any letter case."),
    "not_equals": k.anything("Absent, or not equal to this."),
    "in": k.anything("Equal to one of this list."),
    "contains": k.anything("Text that holds this text, or a list that has this item."),
    "greater_than": {"description": "A number above this.", "type": "number"},
    "less_than": {"description": "A number below this.", "type": "number"},
    "exists": k.flag("Whether it is present."),
}

_CONNECTION = {
    "use": k.word("PREFIX:NAME, such as ollama:qwen3 or openai-chat:NAME."),
    "base_url": k.word("The server. By default the vendor's usual variable, then its host."),
    "api_key": k.text('Written as "${NAME}". By default the vendor\'s variable; "" sends none.'),
    "headers": _HEADERS,
    "retries": k.count("Further attempts after a failure that may pass. Default: 2.", 0),
    "timeout": k.seconds("Seconds that the server may stay silent. Default: 600."),
    "options": k.named("Any other settings for every request.", {}),
    "price": k.record(
        "US dollars per million tokens, in place of the price library's.",
        "input",
        "output",
        input=k.amount("For input."),
        output=k.amount("For output."),
        cache_read=k.amount("For input that is read from a cache."),
        cache_write=k.amount("For input that is written to a cache."),
    ),
    "python": k.word(f"In place of `use`, a model object: {CODE}."),
}
_MODEL = k.either(
    k.word("A model: PREFIX:NAME, or a mapping with `use` and its options."),
    k.record(
        "",
        **_CONNECTION,
        temperature=k.amount("How freely it samples."),
        max_tokens=k.count("The most tokens in a reply."),
    ),
)

_MAX_TRIES = k.or_off(
    k.either(
        k.count("The most calls of a tool in a run, or false for no limit. Default: 5."),
        k.record(
            "",
            limit=k.count("The most calls. Default: 5."),
            per=k.choice("What has one count.", "run", "conversation"),
            count=k.choice("Count all calls, or failures in a row.", "calls", "failures"),
            on_limit=k.choice("Tell the model, or stop the run.", "tell", "stop"),
        ),
    )
)
_TOOL_TIMEOUT = k.seconds("Seconds for each call of a tool.")
_RATE = k.record(
    "A rate for each tool, which all runs share.",
    "calls",
    calls=k.count("The most calls that start in the period."),
    per=k.seconds("The period, in seconds. Default: 60."),
    max_wait=k.amount("A call that would wait more seconds is refused. Default: 60."),
)
_BREAKER = k.record(
    "Refuses a tool that keeps failing, for all runs.",
    failures=k.count("Failures in a row. Default: 5."),
    cooldown=k.seconds("Seconds until it is tried again. Default: 30."),
)
_TOOL_LIMITS = {
    "max_tries": _MAX_TRIES,
    "timeout": _TOOL_TIMEOUT,
    "rate": _RATE,
    "breaker": _BREAKER,
}
LIMITS = {
    **_TOOL_LIMITS,
    "tools": k.named(
        "Limits for single tools, by name. They replace the agent's.",
        k.or_off(k.either(k.count("Its max_tries, or a mapping."), k.record("", **_TOOL_LIMITS))),
    ),
    "max_turns": k.count("The most model requests. Default: 25."),
    "max_repairs": k.count("How often an answer that misfits `output` is sent back.", 0),
    "tool_concurrency": k.count("The most calls of one turn that run at once. Default: 16."),
    "max_repeats": k.or_off(k.count("Refuse a call after this many same results. Default: 3.")),
    "max_result_chars": k.or_off(k.count("A longer result is cut. Default: 50,000.")),
}

_TOOL = k.either(
    k.word(f"A tool or a toolkit, as {CODE}. A file or a folder alone gives all its tools."),
    k.record(
        "",
        "use",
        use=k.word(f"{CODE}, or a file or a folder."),
        name=k.word("The name that the model sees."),
        description=k.word("What the model is told, in place of the docstring."),
        idempotent=k.flag("Whether it is safe to run again after a crash cut it off."),
        polling=k.flag("Whether the same call with the same result is expected."),
        retry=k.count("Attempts in all, before the model is told of a failure."),
        **_TOOL_LIMITS,
    ),
)
_TOOLKITS = k.record(
    "Ready tools.",
    files=k.either(
        k.word("Read, search and edit the files of this folder."),
        k.record(
            "",
            "root",
            root=k.word("The folder. No tool reaches outside it."),
            read_only=k.flag("Leave out the tools that write."),
            max_file_bytes=k.count("A larger file is not read."),
            max_output_chars=_MAX_OUTPUT,
            legacy_encoding=_ENCODING,
            only=_ONLY,
        ),
    ),
    shell=k.either(
        k.word("Run commands in this folder, each after an approval. It is no sandbox."),
        k.record(
            "",
            "cwd",
            cwd=k.word("The folder in which commands start."),
            ask=k.flag("Whether a person approves each command. Default: true."),
            timeout=k.seconds("Seconds for a command. Default: 120."),
            env=_ENV,
            watch=k.flag("Whether changes to files are recorded. Default: true."),
            max_output_chars=_MAX_OUTPUT,
        ),
    ),
    sql=k.either(
        k.some(k.word("Query these SQLite or CSV files."), minItems=1),
        k.record(
            "",
            "sources",
            sources=k.some(k.word("SQLite or CSV files."), minItems=1),
            read_only=k.flag("Whether statements that write are refused. Default: true."),
            timeout=k.seconds("Seconds for a statement. Default: 30."),
            max_rows=k.count("The most rows shown. Default: 200."),
            max_file_bytes=k.count("A larger CSV file is refused."),
            max_output_chars=_MAX_OUTPUT,
            legacy_encoding=_ENCODING,
            decimal_mark=k.choice("That of the CSV files, if it cannot be told.", ".", ","),
            only=_ONLY,
        ),
    ),
    web=k.either(
        k.flag("Fetch public pages, and search if `search` is given."),
        k.record(
            "",
            search=k.record(
                "One search backend.",
                searxng=k.word("The URL of a SearXNG server."),
                brave=k.record(
                    "Brave's search API.",
                    "api_key",
                    api_key=k.word('Written as "${NAME}".'),
                    base_url=k.word("In place of Brave's own host."),
                ),
                python=k.word(f"A function of a query and a count: {CODE}."),
            )
            | {"minProperties": 1, "maxProperties": 1},
            allow_private=k.either(
                k.flag("Whether private addresses may be fetched, or a list of those that may."),
                k.listing("", k.word("A host.")),
            ),
            allowed_domains=k.some(k.word("Fetch only from these.")),
            blocked_domains=k.some(k.word("Never fetch from these.")),
            headers=k.named("Headers, by the host that gets them.", _HEADERS),
            timeout=k.seconds("Seconds for a page. Default: 30."),
            max_bytes=k.count("The most that is read of a page."),
            max_output_chars=_MAX_OUTPUT,
            only=_ONLY,
        ),
    ),
)
_WORD = {"description": "One word.", "type": ["string", "number"]}
_MCP_SERVER = k.record(
    "A server, with `command` or `url`.",
    command=k.either(
        k.word("The program, or a list of it and its arguments. Nothing is split or expanded."),
        k.listing("", _WORD, minItems=1),
    ),
    args=k.listing("The program's arguments.", _WORD),
    env=_ENV,
    cwd=k.word("The folder in which it starts. Default: the spec's."),
    url=k.word("A server that speaks Streamable HTTP."),
    headers=_HEADERS,
    prefix=k.flag("Whether its tools are named SERVER__TOOL. Default: true."),
    timeout=k.seconds("Seconds for connecting, and for each call. Default: 60."),
    max_output_chars=_MAX_OUTPUT,
    trust_read_only=k.flag("Whether a tool marked read-only runs again after a crash."),
    only=k.some(k.word("Offer only these tools, by the names that the model sees.")),
)
_FOLDERS = k.some(k.word("Folders to index and offer as a search tool."), minItems=1)
_DOCUMENTS = k.either(
    _FOLDERS,
    k.record(
        "",
        "folders",
        folders=_FOLDERS,
        include=k.some(k.word("Index only files that match, as in .gitignore.")),
        exclude=k.some(k.word("Leave out files that match.")),
        encoding=_ENCODING,
        search=k.choice("`keyword` needs no model. Default: hybrid.", "hybrid", "keyword"),
        embedder=k.either(
            k.word("PREFIX:NAME, or local:NAME. Default: a small local model."),
            k.record("", **_CONNECTION),
        ),
        k=k.count("Passages for each search. Default: 5."),
        per_document=k.count("The most passages from one document."),
        name=k.word("The tool's name. Default: search_documents."),
        description=k.word("What the model is told of the tool."),
    ),
)

_RULE = k.either(
    k.word("A tool's name or a pattern such as delete_*, or a mapping with conditions."),
    k.record(
        "",
        "tool",
        tool=k.word("A tool's name, or a pattern."),
        when=k.named(
            "Conditions by argument, which must all hold.",
            k.record("Tests, which must all hold.", **TESTS)
            | {"description": "A pattern, a value, a list of those, or tests.", "minProperties": 1}
            | {"type": ["object", "array", "string", "number", "boolean", "null"]},
        ),
        use=k.word(f"A further test, a function of all the arguments: {CODE}."),
        reason=k.text("Shown to the person who is asked, or to the model that is denied."),
    ),
)
_APPROVALS = k.record(
    "Which calls wait for a person, and which are refused. The strictest rule wins.",
    ask=k.ref("rules", "Calls that wait for a person."),
    deny=k.ref("rules", "Calls that are refused."),
    allow=k.ref("rules", "Calls that run although `default` is ask or deny."),
    default=k.choice("For a call that no rule fits. Default: allow.", "allow", "ask", "deny"),
)
_CHECK = f"{', '.join(MASKS)}, or a function of a text: {CODE}."
_CHECKS = k.record(
    "Functions that accept, change or reject text.",
    input=k.some(k.word(f"On what the user says: {_CHECK}")),
    output=k.some(k.word(f"On what the agent says: {_CHECK}")),
    tool_results=k.some(k.word(f"On what tools return: {_CHECK}")),
    max_rewrites=k.count("How often a rejected reply is written again. Default: 2.", 0),
)
_CONTRACT = k.either(
    k.word(f"What a run has to show: {', '.join(PROFILES)}, a file, or a mapping."),
    k.record(
        "",
        file=k.word("A contract file, in place of `profile` and its options."),
        profile=k.choice("The kind of work.", *PROFILES),
        goal=k.word("What the run is for, as people are told."),
        gate=k.flag("Whether a BLOCKED answer is sent back. Default: false, it only judges."),
        max_blocks=k.count("How often the gate sends an answer back. Default: 3.", 0),
        checks=k.some(k.word("Commands that must each pass after the last change.")),
        artifacts=k.some(k.word("Files that the run must leave.")),
        allowed_paths=k.some(k.word("Only files that match may change.")),
        forbidden_paths=k.some(k.word("Files that match must not change.")),
        tool_order=k.listing(
            "Each tool may run only after the one before.", k.some(k.word("A tool."))
        ),
        advisory=k.some(k.word("Rules whose failure makes a run PARTIAL, and not BLOCKED.")),
        rules=k.either(
            k.some(k.word(f"Your own rules, each a function of a run: {CODE}.")),
            k.named("", k.word(CODE)),
        ),
        tools=k.named("What your tools do, by name.", {"type": ["string", "object"]}),
        runners=k.listing("Test runners that the verifier does not know.", {"type": "object"}),
    ),
)

DEFINITIONS: dict[str, Schema] = {
    "model": _MODEL,
    "tools": k.some(_TOOL),
    "toolkits": _TOOLKITS,
    "mcp": k.named("MCP servers, by name. They are connected at load.", _MCP_SERVER),
    "documents": _DOCUMENTS,
    "limits": k.record("Limits on this agent and its tools.", **LIMITS),
    "rules": k.some(_RULE),
    "approvals": _APPROVALS,
    "checks": _CHECKS,
    "contract": _CONTRACT,
}
AGENT = {
    "description": k.text("What it is for, as people and a team's lead are told."),
    "instructions": k.text("The system prompt."),
    "instructions_file": k.word("In place of `instructions`, a text file that holds them."),
    "output": k.either(
        k.word(f"The answer's form: a JSON Schema, or a Python type as {CODE}."),
        {"type": "object"},
    ),
    "tool_choice": k.word("auto, none, required or a tool's name, for the first turn."),
    "middleware": k.some(k.word(f"Middleware objects of your own: {CODE}.")),
    **{n: k.ref(n, schema["description"]) for n, schema in DEFINITIONS.items() if n != "rules"},
}
