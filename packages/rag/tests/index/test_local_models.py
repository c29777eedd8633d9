"""`LocalEmbedder` on ONNX Runtime, with a scripted model: a table of one vector for each word."""

import json
import shutil

import numpy as np
import pytest

from troth.rag import Document, Index, LocalEmbedder, LocalReranker, RagError, WrongEmbedder

WORDS = ["[UNK]", "cat", "tax", "query", "feline"]
TABLE = np.eye(4, dtype=np.float32)[[0, 1, 2, 3, 1]]


def save_model(folder, table=TABLE, input="input_ids"):
    from onnx import TensorProto, helper, numpy_helper, save

    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", input], ["hidden"])],
        "words",
        [helper.make_tensor_value_info(input, TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["batch", "tokens", 4])],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    save(model, folder / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    pieces = {"type": "WordPiece", "vocab": vocabulary, "unk_token": "[UNK]"}
    pieces |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": pieces}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def folder(tmp_path):
    return save_model(tmp_path / "words")


def vector(embedder, text, purpose="document"):
    return np.round(embedder.embed_sync([text], purpose=purpose).vectors[0], 2).tolist()


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [(None, [0, 0.71, 0.71, 0]), ("first", [0, 1, 0, 0]), ("last", [0, 0, 1, 0])],
)
def test_pooling(folder, pooling, expected):
    assert vector(LocalEmbedder(folder, pooling=pooling), "cat tax") == expected


def test_options_are_read_from_the_models_files(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 20}')
    (folder / "config_sentence_transformers.json").write_text('{"prompts": {"query": "query "}}')
    embedder = LocalEmbedder(folder)
    assert (vector(embedder, "tax cat"), embedder.window) == ([0, 0, 1, 0], 19)
    assert vector(embedder, "tax cat", "query") == [0, 0, 0, 1]
    assert embedder.embed_sync(["cat " * 99]).usage.input_tokens == 20


def test_an_index_loads_its_own_model_and_knows_it_by_its_files(path, folder, tmp_path):
    with Index(path, embedder=LocalEmbedder(folder)) as index:
        index.add_sync([Document("a", "tax"), Document("b", "cat")])
    copy = shutil.copytree(folder, tmp_path / "copy")
    for choice in ("auto", LocalEmbedder(copy)):
        with Index(path, embedder=choice) as index:
            assert index.search_sync("feline")[0].document_id == "b"
    save_model(folder, TABLE[::-1].copy())
    with Index(path) as index, pytest.raises(WrongEmbedder, match="other files or options"):
        index.search_sync("feline")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "There is no folder"),
        (lambda folder: (folder / "model.onnx").unlink(), "has no .onnx file"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda folder: (folder / "model.onnx").write_text("version git-lfs"), "cannot be loaded"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json cannot be read"),
        (lambda folder: save_model(folder, input="pixels"), "no text encoder"),
    ],
)
def test_a_broken_model_is_explained(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(RagError, match=cause):
        LocalEmbedder(folder)


@pytest.mark.parametrize("option", [{"pooling": "max"}, {"window": 1}, {"prefixes": "query: "}])
def test_bad_options_are_named(folder, option):
    with pytest.raises(RagError, match=f"^{next(iter(option))}="):
        LocalEmbedder(folder, **option)


async def test_an_embedding_model_is_no_reranker(folder):
    with pytest.raises(RagError, match="Choose a cross-encoder"):
        await LocalReranker(folder)("cat", ["tax"])
