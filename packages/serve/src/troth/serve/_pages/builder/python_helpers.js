// The functions that an exported file may need. Each means what the loader means by the same key.
// `uses` are other helpers, and the names that it imports.
const PYTHON_HELPERS = new Map(
  Object.entries({
    HERE: { uses: ["Path"], source: "HERE = Path(__file__).parent" },
    ABSENT: { uses: [], source: "ABSENT = object()" },
    find: {
      uses: ["ABSENT"],
      source: `
def find(state, path):
    """The value at a dotted path, or ABSENT."""
    value = state
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            return ABSENT
        value = value[key]
    return value`,
    },
    as_text: {
      uses: ["json"],
      source: `
def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)`,
    },
    labelled: {
      uses: ["as_text"],
      source: `
def labelled(values):
    return "\\n\\n".join(f"{key}: {as_text(value)}" for key, value in values.items())`,
    },
    need: {
      uses: ["find"],
      source: `
def need(state, path):
    if (value := find(state, path)) is ABSENT:
        raise KeyError(path)
    return value`,
    },
    present: {
      uses: ["find"],
      source: `
def present(state, *paths):
    values = {path: find(state, path) for path in paths}
    return {path: value for path, value in values.items() if value is not ABSENT}`,
    },
    same: {
      uses: [],
      source: `
def same(a, b, *, exactly=False):
    """Text is compared trimmed and in any letter case, and True is not 1."""
    if isinstance(a, str) and isinstance(b, str) and not exactly:
        return a.strip().casefold() == b.strip().casefold()
    if a != b:
        return False
    if isinstance(a, list | dict):
        keys = a if isinstance(a, dict) else range(len(a))
        return all(same(a[key], b[key], exactly=True) for key in keys)
    return isinstance(a, bool) == isinstance(b, bool)`,
    },
    exists: {
      uses: ["find"],
      source: `
def exists(state, path):
    return find(state, path) is not ABSENT`,
    },
    equals: {
      uses: ["find", "same"],
      source: `
def equals(state, path, wanted):
    return same(find(state, path), wanted)`,
    },
    is_one_of: {
      uses: ["find", "same"],
      source: `
def is_one_of(state, path, choices):
    return any(same(find(state, path), choice) for choice in choices)`,
    },
    contains: {
      uses: ["find"],
      source: `
def contains(state, path, text):
    """Whether text holds this text, or a list has it, in any letter case."""
    value, text = find(state, path), text.strip().casefold()
    if isinstance(value, list):
        return text in [v.strip().casefold() for v in value if isinstance(v, str)]
    return isinstance(value, str) and text in value.strip().casefold()`,
    },
    has_item: {
      uses: ["find", "same"],
      source: `
def has_item(state, path, wanted):
    value = find(state, path)
    return isinstance(value, list) and any(same(item, wanted) for item in value)`,
    },
    number: {
      uses: ["find", "contextlib", "math"],
      source: `
def number(state, path, node):
    """What is no number fails the run, so that "$900" cannot slip past a limit."""
    value = find(state, path)
    if type(value) is int:
        return value
    with contextlib.suppress(ValueError):
        if isinstance(value, str | float) and math.isfinite(float(value)):
            return float(value)
    found = "absent" if value is ABSENT else repr(value)
    raise ValueError(f"The router {node!r} needs a number at {path!r}; it is {found}.")`,
    },
    is_above: {
      uses: ["number"],
      source: `
def is_above(state, path, bound, node):
    return number(state, path, node) > bound`,
    },
    is_below: {
      uses: ["number"],
      source: `
def is_below(state, path, bound, node):
    return number(state, path, node) < bound`,
    },
    approved_by: {
      uses: ["current"],
      source: `
def approved_by(node, key):
    """Reads the node's own write, as a merged key may hold another's."""
    calls = reversed(current().journal.calls.values())
    latest = next(call for call in calls if (call.kind, call.name) == ("node", node))
    return latest.output[key] in (True, [True])`,
    },
    env_or: {
      uses: ["os"],
      source: `
def env_or(name, default):
    return os.environ.get(name) or default`,
    },
    joined: {
      uses: [],
      source: `
def joined(*parts):
    return "".join(parts)`,
    },
    shaped_like: {
      uses: ["jsonschema", "JsonShape"],
      source: `
def shaped_like(schema):
    kind = jsonschema.validators.validator_for(schema)
    validator = kind(schema, format_checker=kind.FORMAT_CHECKER)

    def misfit(value):
        errors = validator.iter_errors(value)
        return "; ".join(f"at {e.json_path}, {e.message}" for e in errors) or None

    return JsonShape(schema, misfit)`,
    },
    read_beside: {
      uses: ["HERE"],
      source: `
def read_beside(path):
    return (HERE / Path(path).expanduser()).read_text(encoding="utf-8-sig").strip()`,
    },
    tools_in: {
      uses: [],
      source: `
def tools_in(found):
    """A name may stand for a function, a tool, an agent or a collection of those."""
    if hasattr(type(found), "as_tool"):
        return [found.as_tool()]
    if callable(found):
        return [found]
    if isinstance(found, str | dict):
        raise TypeError(f"Expected a tool or a list of tools; got {found!r}.")
    return [one for item in found for one in tools_in(item)]`,
    },
    with_options: {
      uses: ["tools_in", "dataclasses", "tool"],
      source: `
def with_options(found, **options):
    tools = tools_in(found)
    if len(tools) > 1 and ("name" in options or "description" in options):
        raise ValueError(f"A name or a description is for one tool, not {len(tools)}.")
    # tool() would only ever turn these on.
    marks = {key: options[key] for key in ("idempotent", "polling") if key in options}
    return [dataclasses.replace(tool(one, **options), **marks) for one in tools]`,
    },
    tool_names: {
      uses: ["Agent", "TeamAgent"],
      source: `
def tool_names(agent):
    """With those of the agents and teams among its tools."""
    if isinstance(agent, TeamAgent):
        agents = [agent.lead, *agent.members.values()]
        return [name for one in agents for name in tool_names(one)]
    tools = agent.tools if isinstance(agent, Agent) else []
    return [name for one in tools for name in (one.name, *tool_names(one.agent))]`,
    },
    require_tools: {
      uses: ["tool_names"],
      source: `
def require_tools(agent, patterns):
    """A misspelt name in an approval rule would guard nothing."""
    names = [name.lower() for name in tool_names(agent)]
    for pattern in patterns:
        if set("*?[").isdisjoint(pattern) and pattern.strip().lower() not in names:
            raise ValueError(f"{agent.name} has no tool {pattern!r}. It has {names}.")`,
    },
    node_tool: {
      uses: ["tool"],
      source: `
def node_tool(function):
    if (made := tool(function)).middleware:
        raise ValueError(f"{made.name} has its own guards, which only an agent runs.")
    return made`,
    },
    change_nothing: {
      uses: [],
      source: `
def change_nothing(state):
    """For a node that only chooses or splits the way."""`,
    },
  }),
);

// Where each name comes from. A module that is imported whole comes from "".
const PYTHON_IMPORTS = new Map(
  Object.entries({
    "": "contextlib dataclasses json math os jsonschema",
    pathlib: "Path",
    "troth.core": "END START Agent AgentGraph MergePolicy ask current tool",
    "troth.core.diagnostics": "displayable",
    "troth.core.kernel": "JsonShape",
    "troth.core.loading": "load_object",
    "troth.core.models": "Price",
    "troth.core.teams": "TeamAgent",
    "troth.providers": "connect",
    "troth.tool_guard": "Policy Timeout default_guards",
    "troth.toolkits": "load_tools",
  }).flatMap(([module, names]) => names.split(" ").map((name) => [name, module])),
);

const PYTHON_KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del
  elif else except finally for from global if import in is lambda nonlocal not or pass raise return try
  while with yield`.split(/\s+/),
);

// What the exported code itself calls or names.
const PYTHON_RESERVED =
  `EXAMPLES KeyError TypeError ValueError all answer any arguments bool callable dict float graph hasattr int
  isinstance len list next object payload prompt range repr result reversed set state str type`.split(/\s+/);

// A user's file with one of these names cannot be imported by it.
const PYTHON_STANDARD_MODULES = new Set(
  `abc aifc antigravity argparse array ast asynchat asyncio asyncore atexit
  audioop base64 bdb binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop
  collections colorsys compileall concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes
  curses dataclasses datetime dbm decimal difflib dis doctest email encodings enum errno faulthandler fcntl
  filecmp fileinput fnmatch fractions ftplib functools gc getopt getpass gettext glob graphlib grp gzip hashlib
  heapq hmac html http imaplib imp importlib inspect io ipaddress itertools json keyword linecache locale logging
  lzma mailbox marshal math mimetypes mmap multiprocessing netrc numbers opcode operator optparse os pathlib pdb
  pickle pipes pkgutil platform plistlib poplib posix pprint profile pstats pty pwd pydoc queue quopri random re
  readline reprlib resource runpy sched secrets select selectors shelve shlex shutil signal site smtplib socket
  socketserver sqlite3 ssl stat statistics string struct subprocess symtable sys sysconfig syslog tarfile tempfile
  termios textwrap this threading time timeit token tokenize tomllib trace traceback tty turtle types typing
  unicodedata unittest urllib uuid venv warnings wave weakref webbrowser wsgiref xml xmlrpc zipfile zlib
  zoneinfo`.split(/\s+/),
);
