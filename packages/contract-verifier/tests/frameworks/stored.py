"""Reads a run's file as plain JSON."""

import json


def entries(run, kind):
    rows = [json.loads(line)["record"] for line in run.path.read_text().splitlines()]
    return [row for row in rows if row["type"] == kind]


def calls(run):
    return [(row["name"], row.get("status", "ok")) for row in entries(run, "tool_called")]


def answer(run):
    return entries(run, "answered")[-1].get("final_output")
