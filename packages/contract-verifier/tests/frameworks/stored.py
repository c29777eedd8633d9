"""Reads a run's file as plain JSON."""

import json


def entries(run, kind):
    rows = [json.loads(line)["record"] for line in run.path.read_text().splitlines()]
    return [row for row in rows if row["type"] == kind]


def calls(run):
    made = [(one["name"], one["status"]) for one in entries(run, "tool_called")]
    return [(name, status) for name, status in made if status != "paused"]


def answer(run):
    return entries(run, "answered")[-1].get("final_output")
