"""`model` and `embedder`. Connecting sends nothing, so no server need be up."""

from typing import Any

from troth.core.models import Embedder, Model, Price
from troth.serve._specs.building.code import object_at, wrong_kind
from troth.serve._specs.building.resources import Resources
from troth.serve._specs.format.source import Part


def model_of(part: Part, resources: Resources) -> Model:
    if "python" in part:
        if not isinstance(found := object_at(part["python"]), Model):
            raise wrong_kind(part["python"], found, "a model object")
        return found
    from troth.providers import connect

    if ".py:" in (name := part.main("use").value).lower():
        raise part.fault(f"For a model object, write {{python: {part.main('use').shown}}}.")
    with part.blamed():
        resources.clients.append(model := connect(name, **_arguments(part)))
    return model


def embedder_of(part: Part, resources: Resources) -> Embedder:
    if "python" in part:
        if not isinstance(found := object_at(part["python"]), Embedder):
            raise wrong_kind(part["python"], found, "an embedder")
        return found
    from troth.providers import connect_embedder
    from troth.rag import LocalEmbedder

    embedder: Embedder
    prefix, _, name = part.main("use").value.partition(":")
    with part.blamed():
        if prefix.lower() == "local":
            embedder = LocalEmbedder(path if (path := part.folder / name).is_dir() else name)
        else:
            embedder = connect_embedder(f"{prefix}:{name}", **_arguments(part))
    resources.clients.append(embedder)
    return embedder


def _arguments(part: Part) -> dict[str, Any]:
    arguments = part.options("base_url", "api_key", "headers", "retries", "timeout")
    arguments["options"] = part.get("options", {}) | part.options("temperature", "max_tokens")
    return arguments | ({"price": Price(**part.get("price"))} if "price" in part else {})
