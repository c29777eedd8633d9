import json


def test_the_doctor_shows_each_provider_and_exits_by_what_it_found(shell, tmp_path):
    shell.env = {"PATH": shell.env["PATH"]}
    (tmp_path / ".env").write_text("GROQ_API_KEY=plum-walrus\n")
    shown = shell("troth doctor --offline").stdout
    assert "anthropic   unconfigured  Set ANTHROPIC_API_KEY." in shown
    assert "does not read the .env file" in shown

    shell.env["GROQ_API_KEY"] = "plum-walrus"
    shown = shell("troth doctor groq gemini --offline --json", status=1).stdout
    found = [(d["name"], d["status"], d["key_variable"]) for d in json.loads(shown)]
    assert found == [("groq", "configured", "GROQ_API_KEY"), ("gemini", "problem", "")]
    assert "walrus" not in shown
