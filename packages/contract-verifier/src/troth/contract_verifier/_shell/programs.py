"""What common programs do to files. A program that is not listed may do anything."""

import re
from dataclasses import dataclass

_IN_PLACE = re.compile(r"-[nrEsuzplaw0-9]*i|--in-place")
_LONGEST_LINE = 1_000
_BUNDLE = re.compile(r"-[A-Za-z0-9]+")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They show nothing about the world.
SILENT = _names(
    ": true false cd pushd popd export unset set exit test [ wait sleep echo printf clear mkdir "
    "rmdir mktemp chmod chown kill pkill killall deactivate ulimit umask read seq yes alias trap "
    "shift return shopt hash disown sync"
)
_LINTERS = _names(
    "mypy pyright basedpyright ty pyrefly flake8 pylint pycodestyle pydocstyle pyflakes bandit "
    "vulture shellcheck py_compile compileall lint-imports yamllint actionlint hadolint "
    "staticcheck govulncheck tsc vue-tsc svelte-check phpstan psalm phpcs"
)
_COMPILERS = _names("gcc g++ cc c++ clang clang++ javac rustc kotlinc cmake ninja")
# They print nothing that could be taken for a test runner's summary, and change no source.
QUIET = (
    (SILENT - {"echo", "printf", "yes"})
    | _LINTERS
    | _names(
        "pwd date ls tree stat file wc du df which whereis type command whoami id "
        "uname hostname nproc "
        "basename dirname realpath readlink md5 md5sum sha1sum sha256sum shasum cksum cmp ps pgrep "
        "lsof free uptime netstat ss jobs locale arch sw_vers"
    )
)
_TEXT_TOOLS = _names(
    "printenv diff jq tr cut uniq sort column od xxd hexdump strings comm rev fold paste join expr "
    "bc base64 man nm ldd objdump cloc tokei dig nslookup ping json.tool pydoc"
)
_INSTALLERS = _names(
    "pip pip3 pipx apt apt-get apt-cache dpkg apk yum dnf brew gem venv virtualenv"
)
HARMLESS = (
    SILENT | QUIET | _TEXT_TOOLS | _INSTALLERS | _COMPILERS | _names("coverage http.server open")
)
# They inspect or build the code, and change none of it.
CHECKING_COMMANDS = re.compile(
    r"(?:go (?:build|vet)|cargo (?:build|b|check|c|clippy|doc|audit|deny|bench)|swift build"
    r"|dotnet build|deno (?:check|lint)|node (?:--check|-c)|(?:ba|z)?sh -n|php -l"
    r"|(?:ruby|perl) -w?c"
    r"|(?:vite|next|astro|bun|uv|poetry|hatch|bazel|docker|docker compose|mkdocs) build|next lint"
    r"|(?:manage\.py|django-admin|poetry|twine) check|terraform validate|mix compile"
    r"|setup\.py build\w*"
    r"|mvnw?(?: -\S+| clean)* (?:compile|test-compile|validate|\w+:check)"
    r"|gradlew?(?: -\S+| clean)* \S*(?:assemble|compile|[cC]lasses|lint|[jJ]ar|Check)\w*)(?= |$)"
)
# They neither test anything nor change a source file.
CHORES = re.compile(
    r"go (?:list|version|env|doc|clean|install|tool cover|mod (?:download|graph|why|verify))"
    r"|cargo (?:tree|metadata|fetch|clean|install|search|info)|rustup |dotnet (?:restore|clean|--)"
    r"|uv (?:pip|sync|tree|venv|python|tool|lock --check)|(?:poetry|pdm|pipenv) "
    r"(?:install|show|env)"
    r"|(?:npm|pnpm|yarn|bun) (?:ls|list|view|info|why|outdated|ci|pack|whoami|config get|audit$)"
    r"|(?:npm|pnpm|yarn|bun) (?:install|i)(?: -\S+)*$|yarn$"
    r"|(?:bundle|composer) (?:install|show|list)"
    r"|(?:conda|mamba|micromamba) (?:install|list|activate|create|env|info)|playwright install"
    r"|(?:pyenv|nvm|rbenv|asdf) (?:use|versions?|list|ls|which|install)"
    r"|mise (?:tasks|ls|install|trust)"
    r"|gh (?!(?:pr|repo) (?:checkout|merge|clone|sync)|co\b|(?:run|release) download)"
    r"|(?:docker|podman)(?:[ -]compose)? (?:ps|images|logs|inspect|pull|info|up|down|stop|config)"
    r"|tar -?[a-z]*t[a-z]* |unzip -[lt]|zcat |manage\.py showmigrations"
    r"|setup\.py (?:install|develop|clean|egg_info)|pre-commit install"
    r"|kubectl (?:get|describe|logs)|(?:mvnw?|gradlew?)(?: -\S+)* (?:clean|tasks|dependenc\S+)$"
    r"|\S+(?: \w+)? (?:--version|-version|--help)$|(?:python|node|ruby|php) -[vV]$"
    r"|(?:source|\.) \S*(?:activate|\.env|rc|profile|conda\.sh|nvm\.sh|cargo/env)(?= |$)"
)

# Programs that show files, with their options that take a value.
VIEWERS = {
    **dict.fromkeys(("cat", "bat", "less", "more", "tac"), ""),
    **dict.fromkeys(("head", "tail"), "-n -c"),
    "nl": "-b -w -s -v",
}
# The same, but the first operand is a pattern or a script unless an option gave that.
SEARCHERS = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), "-e -f -A -B -C -m --include --exclude"),
    "rg": "-e -f -A -B -C -m -g -t -T --glob --type",
    "sed": "-e -f --expression",
    "awk": "-f -F -v",
}


@dataclass(frozen=True, slots=True)
class Rewriter:
    """A formatter or the like. It rewrites files when its arguments have `when` and no `unless`."""

    when: str = ""
    unless: str = r"--check\b|--diff\b|--dry-run"


REWRITERS = {
    **dict.fromkeys(("black", "isort", "rustfmt", "pyupgrade", "php-cs-fixer"), Rewriter()),
    **dict.fromkeys(("phpcbf", "pint"), Rewriter(unless="--test")),
    "pre-commit": Rewriter("^run"),
    **dict.fromkeys(
        ("gofmt", "gofumpt", "goimports", "prettier", "shfmt", "codespell"),
        Rewriter(r"(^| )-(w|-write)\b"),
    ),
    **dict.fromkeys(
        ("clang-format", "autopep8", "yapf", "autoflake", "yq"), Rewriter(r"(^| )-(i|-in-?place)\b")
    ),
    **dict.fromkeys(
        ("eslint", "oxlint", "stylelint", "markdownlint", "golangci-lint", "biome", "standardrb"),
        Rewriter(r"--fix|--write|--apply|^fmt"),
    ),
    "ruff": Rewriter(r"^format|--fix"),
    "rubocop": Rewriter(r"(^| )-[aAx]\b|--auto|--fix"),
}
_FORMATTING = re.compile(
    r"(?:go|cargo|deno|terraform|zig) fmt|(?:dotnet|mix|dart) format|(?:go|cargo) fix"
    r"|cargo clippy.*--fix|(?:mvnw?|gradlew?) .*(?:spotless:?[aA]pply|[fF]ormat\b)"
)
_CHANGING_DEPENDENCIES = re.compile(
    r"go (?:get|mod (?:tidy|edit|vendor|init))|(?:cargo|uv|poetry|pdm|bundle|composer|dotnet|npm"
    r"|pnpm|yarn|bun) (?:add|remove|rm|update|upgrade|uninstall|require|lock(?! --check))\b"
    r"|(?:npm|pnpm|bun) (?:install|i)(?! .*(?:-g|--global|--no-save)\b)(?: -\S+)* [^-]"
)
_ONLY_CHECKING = re.compile(r"--check\b|--dry-run|--verify-no-changes|-check\b|-diff\b")

# No label makes a check of these.
EVERYDAY = (
    (QUIET - _LINTERS)
    | SILENT
    | _TEXT_TOOLS
    | _INSTALLERS
    | {*VIEWERS, *SEARCHERS}
    | _names(
        "git gh rm unlink mv cp ln tee touch truncate find fd xargs patch apply_patch applypatch "
        "source . curl wget tar zip unzip rsync dd install open http.server ed vi vim nano"
    )
)

GIT_HARMLESS = _names(
    "status diff log show add commit push fetch branch tag remote blame grep config describe init "
    "rev-parse rev-list ls-files ls-tree ls-remote merge-base cat-file shortlog reflog "
    "show-ref for-each-ref symbolic-ref name-rev diff-tree diff-index range-diff cherry notes help "
    "version whatchanged count-objects fsck gc hash-object update-index check-ignore"
)
GIT_RESTORING = _names("checkout switch restore reset stash revert clean")
GIT_EDITING = _names("apply am merge rebase pull cherry-pick")


def line_of(name: str, args: tuple[str, ...]) -> str:
    """The start of a command, short enough for any pattern."""
    line = " ".join((name, *args[:_LONGEST_LINE]))
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def rewrites(name: str, args: tuple[str, ...]) -> bool | None:
    """Whether a formatter or a package manager changes files. None for any other program."""
    given = " ".join(args)
    if rewriter := REWRITERS.get(name):
        return bool(re.search(rewriter.when, given)) and not re.search(rewriter.unless, given)
    line = line_of(name, args)
    if _FORMATTING.match(line) or _CHANGING_DEPENDENCIES.match(line):
        return not _ONLY_CHECKING.search(given)
    return None


def edits_in_place(name: str, args: tuple[str, ...]) -> bool:
    if name == "awk":
        return "inplace" in args
    return name in ("sed", "perl", "ruby") and any(map(_IN_PLACE.match, args))


def searches_folder(name: str, args: tuple[str, ...]) -> bool:
    """Whether, given no file, it searches the working folder."""
    return name == "rg" or (name in SEARCHERS and has_flag(args, "rR", "--recursive"))


def leaves_source_alone(name: str, args: tuple[str, ...]) -> bool:
    """For programs that change source only with certain arguments."""
    if name == "awk":
        return not re.search(r"print[^}]{0,200}[>|]|system\(", " ".join(args))
    line = line_of(name, args)
    if name == "fd":
        return not has_flag(args, "xX", "--exec")
    return bool(CHECKING_COMMANDS.match(line) or CHORES.match(line))


def is_checker(name: str, args: tuple[str, ...]) -> bool:
    """Whether it is known to inspect or build its operands, and not to run them."""
    listed = name in _LINTERS or name in _COMPILERS or name in REWRITERS
    return listed or bool(CHECKING_COMMANDS.match(line_of(name, args)))


def is_compiler(name: str) -> bool:
    return name in _COMPILERS


def operands(args: tuple[str, ...], valued: str = "") -> list[str]:
    """The arguments that are neither options nor the values of those in `valued`."""
    found: list[str] = []
    rest = iter(args)
    for arg in rest:
        if not arg.startswith("-"):
            found += [arg] if arg else []
        elif arg == "--":
            found += rest
        elif f" {arg} " in f" {valued} ":
            next(rest, None)
    return found


def has_flag(args: tuple[str, ...], letters: str, *long: str) -> bool:
    """Whether one of these short options is given, perhaps in a bundle, or one of the long."""
    for arg in args:
        if arg.startswith("--"):
            if arg.startswith(long):
                return True
        elif (bundle := _BUNDLE.match(arg)) and any(letter in bundle[0] for letter in letters):
            return True
    return False
