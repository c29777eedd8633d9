"""A search as a tool, whose passages an answer can cite."""

from troth.core import Tool, tool
from troth.rag._search.request import Options, checked_query
from troth.rag._search.searcher import Searcher

_HOW_TO_CITE = (
    "Each passage comes under its citation, which is in square brackets. After each claim that "
    "rests on a passage, copy that citation exactly."
)


def search_tool(searcher: Searcher, name: str, description: str, options: Options) -> Tool:
    async def search_documents(query: str) -> str:
        """Search the documents.

        Args:
            query: A question or some keywords, in the documents' language.
        """
        found = await searcher.retrieve(checked_query(query), options)
        if not found.hits:
            return f"No passage was found. {found.note or 'Try other words.'}"
        return "\n\n".join(map(str, found.hits))

    described = f"{description} {_HOW_TO_CITE}"
    return tool(search_documents, name=name, description=described, idempotent=True)
