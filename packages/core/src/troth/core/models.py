"""Messages, requests and replies, and the base classes of every model and embedder."""

from troth.core._models.embedder import Embedder, Embeddings, Purpose
from troth.core._models.exchange import ModelRequest, Reply, ToolSchema
from troth.core._models.messages import (
    AssistantMessage,
    Image,
    Message,
    Native,
    ToolCall,
    ToolResult,
    UserMessage,
    last_messages,
)
from troth.core._models.model import Model, OnDelta
from troth.core._models.usage import Price, Usage

__all__ = [
    "AssistantMessage",
    "Embedder",
    "Embeddings",
    "Image",
    "Message",
    "Model",
    "ModelRequest",
    "Native",
    "OnDelta",
    "Price",
    "Purpose",
    "Reply",
    "ToolCall",
    "ToolResult",
    "ToolSchema",
    "Usage",
    "UserMessage",
    "last_messages",
]
