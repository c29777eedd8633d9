"""Specs that the builder sends to be run."""

from troth.serve import load_spec

GRAPH = """
name: {name}
graph:
  start: check
  nodes:
    check: {{type: approval, prompt: {prompt}, next: shout}}
    shout: {{type: tool, use: "draft_tools.py:shout", arguments: {{text: input}}}}
"""


async def test_a_draft_runs_beside_the_served_spec_until_newer_ones_push_it_out(serve, tmp_path):
    (tmp_path / "draft_tools.py").write_text("def shout(text: str): return text.upper()")
    (path := tmp_path / "graph.yaml").write_text(text := GRAPH.format(name="real", prompt="Real?"))
    async with load_spec(path) as spec:
        client = await serve(spec, token="t", drafts=True, store="memory:")
        client.headers["Authorization"] = "Bearer t"
        served = await client.read("/agent")
        assert (served["kind"], served["yaml"], served["file"]) == ("graph", text, "graph.yaml")

        draft = GRAPH.format(name="renamed", prompt="Draft?")
        oldest, *_, newest = [await client.start("hi", draft=draft) for _ in range(17)]
        assert newest["pending"][0]["prompt"] == "Draft?"
        assert (await client.answer(newest, "yes"))["text"] == "HI"
        assert (await client.answer(oldest, "yes", 409))["error"]["code"] == "draft_gone"
        assert (await client.start("hi"))["pending"][0]["prompt"] == "Real?"

        body = {"input": "hi", "draft": draft.replace("next: shout", "next: shuot")}
        said = await client.refusal(422, "POST", "/runs", json=body)
        assert said.startswith("bad_spec")
        assert "graph.yaml:6" in said
        assert "Did you mean 'shout'?" in said
        assert path.read_text() == text
