"""Prints verdicts: for people, as JSON Lines, or as JUnit XML."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Protocol

import click

from troth.contract_verifier._verdict import RuleResult, Verdict, lines_of
from troth.contract_verifier._wording import one_line

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_COLOURS = {"VERIFIED": "green", "PARTIAL": "yellow", "BLOCKED": "red"}


class Report(Protocol):
    def verdict(self, verdict: Verdict) -> None: ...

    def fault(self, source: str, message: str) -> None:
        click.echo(f"Error: {one_line(message, 1000)}", err=True)

    def close(self, counts: Counter[str]) -> None:
        return


def _name(source: str) -> str:
    """A file's name is the user's text: it is not masked, and cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in source)


class TextReport(Report):
    """A lone run shows every rule. In a batch, each shows those that do not hold."""

    def __init__(self) -> None:
        self._first: Verdict | None = None
        self._count = 0
        self._changes: list[str] = []

    def verdict(self, verdict: Verdict) -> None:
        self._count += 1
        if verdict.previous not in (None, verdict.outcome):
            change = f"{verdict.previous} -> {verdict.outcome}"
            self._changes.append(f"  {change:<20}  {_name(verdict.source)}")
        if self._count == 1:
            self._first = verdict
            return
        if self._first is not None:
            self._print(self._first, whole=False)
            self._first = None
        self._print(verdict, whole=False)

    def close(self, counts: Counter[str]) -> None:
        if self._first is not None:
            self._print(self._first, whole=True)
        if counts.total() > 1 or not self._count:
            kinds = [*_COLOURS, "unreadable", "passed over"]
            click.echo("\n" + ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind]))
        if self._changes:
            click.echo("\n".join(["Changed since they were stored:", *self._changes]))

    def _print(self, verdict: Verdict, *, whole: bool) -> None:
        outcome = click.style(f"{verdict.outcome:<8}", fg=_COLOURS[verdict.outcome], bold=True)
        shown = [rule for rule in verdict.rules if whole or rule.status != "pass"]
        lines = [line for rule in shown for line in lines_of(rule)]
        click.echo("\n".join([f"{outcome}  {_name(verdict.source)}", *lines]))


class JsonReport(Report):
    def verdict(self, verdict: Verdict) -> None:
        click.echo(json.dumps(verdict.to_dict()))


class JunitReport(Report):
    """A suite for each run, and a case for each rule. What makes a run PARTIAL is `skipped`."""

    def __init__(self) -> None:
        from xml.etree import ElementTree

        self._xml = ElementTree
        self._root = ElementTree.Element("testsuites", name="troth verify")

    def verdict(self, verdict: Verdict) -> None:
        suite = self._xml.SubElement(self._root, "testsuite", name=_name(verdict.source))
        properties = self._xml.SubElement(suite, "properties")
        for name, value in (("outcome", verdict.outcome), ("previous", verdict.previous)):
            if value:
                self._xml.SubElement(properties, "property", name=name, value=value)
        for rule in verdict.rules:
            self._add(suite, rule)

    def fault(self, source: str, message: str) -> None:
        super().fault(source, message)
        suite = self._xml.SubElement(self._root, "testsuite", name=_name(source))
        case = self._xml.SubElement(suite, "testcase", classname=_name(source), name="readable")
        self._xml.SubElement(case, "error", message=one_line(message, 1000))

    def close(self, counts: Counter[str]) -> None:
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        for element in (self._root, *self._root):
            for attribute, tag in tags.items():
                element.set(attribute, str(len(element.findall(f".//{tag}"))))
        self._xml.indent(self._root)
        click.echo(self._xml.tostring(self._root, "utf-8", xml_declaration=True))

    def _add(self, suite: "Element", rule: RuleResult) -> None:
        case = self._xml.SubElement(suite, "testcase", classname=suite.attrib["name"], name=rule.id)
        if rule.status != "pass":
            tag = "failure" if rule.status == "fail" and not rule.advisory else "skipped"
            detail = self._xml.SubElement(case, tag, message=rule.reason)
            detail.text = "\n".join([*rule.evidence, f"Fix: {rule.fix}"])
