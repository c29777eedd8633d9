"""One call of a tool, with its arguments and result made ready to read."""

from msgspec import Struct

from troth.contract_verifier._story import ToolUse
from troth.contract_verifier._tools.data import Fields, located, squashed
from troth.contract_verifier._tools.meaning import ToolMeaning
from troth.contract_verifier._tools.names import PATH_KEYS, names_files


class Call(Struct):
    """A `ToolUse` as the readers of each kind of tool need it.

    Attributes:
        arguments: An object, or free text.
        result: Without its protocol's wrappers. Text stays text, even if it spells JSON.
        data: The same, as the value that its text spells, if it spells one.
        meaning: What the user said of the tool.
    """

    use: ToolUse
    arguments: object
    given: Fields
    result: object
    data: object
    meaning: ToolMeaning | None

    def subjects(self, *keys: str) -> list[str]:
        """The paths, commands, URLs or queries that the call is about."""
        if self.meaning and self.meaning.argument:
            keys = (squashed(self.meaning.argument),)
        if isinstance(self.arguments, str):
            return [self.arguments] if self.arguments.strip() else []
        if found := self.given.texts(*keys):
            return found
        texts = [value for value in self.given.values.values() if isinstance(value, str)]
        return texts if len(texts) == 1 and not (self.meaning and self.meaning.argument) else []

    def paths(self) -> list[str]:
        is_sure = self.meaning or names_files(self.use.name)
        keys = (*PATH_KEYS, "uri", "name", "target") if is_sure else PATH_KEYS
        folder = self.given.text("directory") or ""
        return [
            located(path.strip(), located(folder, self.use.cwd) if folder else self.use.cwd)
            for path in self.subjects(*keys)
            if len(path) < 4096 and "\n" not in path.strip()
        ]
