"""What the shell reader says that commands do, against what bash really does where it can."""

import os
import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.contract_verifier import ExecutionContract
from troth.contract_verifier._reading.reader import gather_facts
from troth.contract_verifier._shell.flat import parse_flat, plain_words
from troth.contract_verifier._shell.syntax import parse_fully
from troth.contract_verifier._story import Answer, Command, Moment, Story

CONTRACT = ExecutionContract.code_change(goal="Fix")
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n"
ENVELOPE = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch\n"


def facts(command, exit_code=0, output="", cwd="/app"):
    event = Command(Moment(1, 1, 1), command, exit_code, output, cwd)
    return gather_facts(Story("test", (event,), Answer("Done."), cwd), CONTRACT)


def changed(command):
    """Each path, or for a change to any file its cause."""
    found = facts(command).changes
    return [c.path.removeprefix("/app/") if c.path else c.cause for c in found]


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/old/new/ a.py",
        "sed -i.bak -e s/old/new/ --expression=s/x/y/ a.py",
        "perl -0pi -e s/old/new/ a.py b.py",
        "f=a.py; sed -i s/old/new/ $f",
        'files="a.py b.py" && rm $files',
        'export D=sub; echo x > "$PWD/${D}/c.py"',
        "cat <<'EOF' | tee -a a.py > /dev/null\nx\nEOF",
        "cd sub && mv ../a.py .",
        "pushd sub; popd; cd sub; cd -; A=1 > c.py rm a.py",
        f"patch -p1 <<'EOF'\n{DIFF}EOF",
        f"cat <<'EOF' | git apply\n{DIFF}EOF",
        f"cat > sub/fix.diff <<'EOF'\n{DIFF}EOF\npatch -p1 < sub/fix.diff",
        "python3 -c \"print(open('a.py').read())\"",
    ],
)
def test_the_changes_are_those_that_bash_makes(needs, tmp_path, command):
    needs(*{"git", "patch", "perl"}.intersection(command.split()))

    def contents():
        files = (p for p in tmp_path.rglob("*") if p.is_file() and p.suffix != ".bak")
        return {(str(path), path.read_text()) for path in files}

    (tmp_path / "sub").mkdir()
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text("old\n")
    before = contents()
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True, capture_output=True)
    said = facts(command, cwd=str(tmp_path)).changes
    assert {change.path for change in said} == {path for path, _ in before ^ contents()}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i '' s/a/b/ a.py; gsed -i .bak s/a/b/ b.py", ["a.py", "b.py"]),
        (f"apply_patch <<'EOF'\n{ENVELOPE}EOF", ["a.py"]),
        (f"cd sub && apply_patch '{ENVELOPE}'", ["sub/a.py"]),
        ("git apply unseen.patch; git cherry-pick abc", ["edit", "edit"]),
        ("git stash; git checkout HEAD -- a.py", ["restore", "a.py"]),
        ("npx prettier --write README.md; ruff format", ["README.md", "tool"]),
        ("go get x@v1; npm install left-pad; npm run lint:fix; make fmt", ["tool"] * 4),
        ("curl -sSLo a.js example.com/x; wget -P sub example.com/b.js", ["a.js", "sub/b.js"]),
        ('t=$(mktemp -d); cd "$t"; echo x > a.go; go mod tidy; ./run', ["/tmp/mktemp.2/a.go"]),
        ("t=$(mktemp -d -p .); echo x > $t", ["edit"]),
        ("t=$(mktemp -d); cd $t; ./run /app", ["unseen"]),
        ("docker compose exec web rm a.py", ["unseen"]),
        ("echo 'lint:' > Makefile; make lint", ["Makefile", "unseen"]),
        ("echo 'print(1)' > try.py; python try.py", ["try.py"]),
        ("echo 'print(1)' >> try.py; python try.py", ["try.py", "unseen"]),
        ("python -c \"open('a.py', 'w')\"", ["unseen", "a.py"]),
        ("python -c 'import gen; gen.main()'; python -c \"$CODE\"", ["unseen"] * 2),
        ("python -c 'open(name, mode)'; node -e 'require(\"fs\")'", ["unseen"] * 2),
        ("make generate; npm run release; gh pr checkout 1; ./tool", ["unseen"] * 4),
    ],
)
def test_edits(command, expected):
    assert changed(command) == expected


def test_a_patch_gives_its_passages():
    (change,) = facts(f"git apply <<'EOF'\n{DIFF}EOF").changes
    assert (change.replaced, change.text, change.certain) == ("old\n", "new\n", True)


HARMLESS = """\
make; make -C sub build lint; mise run lint; npm run build; pnpm typecheck; yarn lint; just check
npm ci; npm install; uv sync; pip install -e .; apt-get install -y jq; go mod download
go build ./... && go vet ./... && golangci-lint run && cargo clippy && cargo fmt --check
npx tsc --noEmit; npx eslint .; ruff check .; black --check .; mvn -q compile; dotnet build
git add -A && git commit -m "$(cat <<'EOF'\nFix\nEOF\n)" && git push && gh pr create --fill
git checkout -q -b fix; git stash list; git apply --check x.diff; git worktree list
curl -s localhost:8000/health | jq .; wget -qO- example.com; tar -tzf a.tgz; docker ps
python -c 'import calc, json; print(json.dumps(calc.add(1, 2)))'; node -p '1 + 1'
python - <<'EOF'\nimport os\nprint(os.getcwd())\nEOF
"""


def test_these_change_nothing():
    assert changed(HARMLESS) == []


@pytest.mark.parametrize(
    ("command", "output", "reads", "certain"),
    [
        ("cd . && cat a.py", "x", ["/app/a.py"], []),
        ("cat a.py", "cat: a.py: No such file or directory", [], []),
        ("cat a.py; cat b.py", "x\ncat: b.py: No such file or directory", ["/app/a.py"], []),
        ("sed -i s/a/b/ a.py", "", [], [True]),
        ("sed -i s/a/b a.py", "sed: -e expression #1, char 5: unterminated", [], [False]),
        ("git apply x.diff", "error: patch failed: a.py:1", [], [False]),
        ("ls x && rm a.py", "", [], [False]),
    ],
)
def test_with_no_exit_status(command, output, reads, certain):
    found = facts(command, None, output)
    assert [read.path for read in found.reads] == reads
    assert [change.certain for change in found.changes] == certain


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "ok"),
    [
        ("curl -fsSL -H 'Referer: a.org' URL", 0, "page", True),
        ("wget -qO- URL", 0, "page", True),
        ("curl -i URL", 0, "HTTP/1.1 301 Moved\n\nHTTP/2 200\n\npage", True),
        ("curl -w '%{http_code}' URL", 0, "page\n200", True),
        ("curl URL", 0, "HTTP/2 200", None),
        ("curl -f URL | head", 0, "page", None),
        ("curl -f URL", None, "page", None),
        ("curl -fI URL", 0, "HTTP/2 200", None),
        ("curl -i URL", 0, "HTTP/2 404", False),
        ("curl URL", 6, "", False),
        ("curl -f URL | head", 0, "curl: (22) The requested URL returned error: 404", False),
    ],
)
def test_fetches(command, exit_code, output, ok):
    url = "https://example.com/a"
    fetches = facts(command.replace("URL", url), exit_code, output).fetches
    assert [(fetch.url, fetch.ok) for fetch in fetches] == [(url, ok)]


def test_which_commands_show_something():
    assert not facts("cd x; echo a; sleep 1; true; export A=1").inquiries
    assert facts("cd x; date").inquiries


def with_variables(chance, depth):
    if depth == 0:
        sets = ["x=a", "x=b", "y=$x", 'y="${x}c"', "export x=d", "x+=e", "unset x", "x=f true"]
        return chance.choice([*sets, "ls nothing", "ls", "read x <<< g", ": > f$x", ': > "f$y"'])
    a, b = with_variables(chance, depth - 1), with_variables(chance, depth - 1)
    joined = [f"{a} {joint} {b}" for joint in ("&&", "||", ";", ";", "|")]
    blocks = [f"( {a} ); {b}", f"if {a}; then {b}; fi", f"for x in h i; do {a}; done; {b}"]
    return chance.choice([*joined, *blocks])


def test_a_variable_is_expanded_only_to_what_bash_gives_it(tmp_path):
    chance, known = random.Random(1), 0
    for number in range(100):
        (folder := tmp_path / str(number)).mkdir()
        command = f"x=s; y=t; {with_variables(chance, 2)}; : > z$x; : > z$y"
        done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True)
        changes = facts(command, done.returncode, cwd=str(folder)).changes
        said = {change.path for change in changes if change.exact and change.certain}
        assert said <= {str(path) for path in folder.iterdir()}, command
        known += len(said)
    assert known > 50


WORDS = ["a", "b.py", "-x", "A=1", "exit", "if", "export", "'q r'", '"s"t', "2", "EOF", "*", "''"]
MARKS = ["&&", "||", "|", ";", "\n", ">", ">>", "2>&1", "2>/dev/null", "<<'EOF'", "\nEOF\n", "&"]


@settings(
    max_examples=400 if os.environ.get("CI") else 150,
    derandomize=True,
    deadline=None,
    database=None,
)
@given(st.lists(st.sampled_from(WORDS * 2 + MARKS), max_size=7))
def test_the_fast_parser_agrees_with_the_grammar(pieces):
    source = " ".join(["run", *pieces]) + "\n"
    if (flat := parse_flat(source)) is not None:
        assert outline(flat) == outline(parse_fully(source)), source
    if (words := plain_words(source)) is not None:
        assert words == parse_fully(source)[0].pipelines[0].stages[0].words


def outline(script):
    return [
        [(p.joined_by, [(stage.words, stage.redirects) for stage in p.stages]) for p in c.pipelines]
        for c in script
    ]
