"""`tools/release api`, on a tiny repository that is laid out as Troth is."""

import importlib
import subprocess
import sys
from pathlib import Path

import click
import pytest
from packaging.version import Version

TOOLS = Path(__file__).parent.parent / "tools"
EXPORTS = """
from tiny.shop._orders import Item, Order, Shop, SoldOut, Status, buy
__all__ = ["Item", "Order", "Shop", "SoldOut", "Status", "buy"]
"""
ORDERS = """
from dataclasses import dataclass
from typing import Literal
import msgspec

Status = Literal["open", "paid"]
class SoldOut(LookupError): ...
class _Base:
    def close(self): ...
class Shop(_Base):
    def __init__(self, name, *, currency="EUR"):
        self.title = name
    async def sell(self, item, count=1): ...
    def __len__(self): return 0
    def _tidy(self): ...
class _Row(msgspec.Struct):
    id: int
class Item(_Row):
    label: str
    price: int = 0
@dataclass
class Order:
    buyer: str
    total: int = 0
def buy(shop, thing, *, gift=False): ...
"""


@pytest.fixture
def api(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    return importlib.import_module("releasing.api")


@pytest.fixture
def describe(needs, api, tmp_path, monkeypatch):
    """Releases 0.1.0, and gives a function that describes the code after a change."""
    needs("git")
    package = tmp_path / "packages/shop/src/tiny/shop"
    package.mkdir(parents=True)
    (tmp_path / api.BASELINE).parent.mkdir(parents=True)
    monkeypatch.syspath_prepend(package.parent.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def describe(old="", new="", version="0.1.0"):
        assert old in EXPORTS + ORDERS
        (package / "__init__.py").write_text(EXPORTS.replace(old, new))
        (package / "_orders.py").write_text(ORDERS.replace(old, new))
        importlib.invalidate_caches()
        api.api_python._parsed.cache_clear()
        try:
            return api.describe(tmp_path, Version(version))
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "tiny"]:
                del sys.modules[name]

    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    api.accept(tmp_path, describe())
    return describe


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (', "buy"]', "]", "tiny.shop.buy: Public object was removed"),
        ("__all__", "names", "tiny.shop: The module was removed"),
        ("def sell", "def vend", "Shop.sell: Public object was removed"),
        ("def close", "def shut", "Shop.close: Public object was removed"),
        ("def __len__", "def size", "Shop.__len__: Public object was removed"),
        ("self.title", "self._title", "Shop.title: Public object was removed"),
        ("async def sell", "def sell", "Shop.sell: It changed between sync and async"),
        (", *, gift=False", "", "buy(gift): Parameter was removed"),
        ("shop, thing", "shop, product", "buy(thing): Parameter was removed"),
        ("shop, thing", "thing, shop", "buy(shop): Positional parameter was moved"),
        ("shop, thing, *", "shop, *, thing", "buy(thing): Parameter kind was changed"),
        ("gift=False", "gift", "buy(gift): Parameter is now required"),
        ("gift=False", "gift=True", "buy(gift): Parameter default was changed"),
        ("gift=False", "gift=False, card", "buy(card): Parameter was added as required"),
        ('currency="EUR"', "currency", "Shop.__init__(currency): Parameter is now required"),
        ("price: int = 0", "price: int", "Item.__init__(price): Parameter is now required"),
        ("    id: int", "    key: int", "Item.__init__(id): Parameter was removed"),
        ("Item(_Row)", "Item(_Row, kw_only=True)", "Item.__init__(label): Parameter kind"),
        ("buyer: str", "at: int\n    buyer: str", "Order.__init__(buyer): Positional parameter"),
        ("total: int = 0", "total: int", "Order.__init__(total): Parameter is now required"),
        ("(LookupError)", "(Exception)", "SoldOut is a LookupError: No longer so"),
        ('"open", "paid"', '"open", "done"', "Status may be 'paid': No longer so"),
    ],
)
@pytest.mark.slow
def test_a_breaking_change_fails(api, describe, tmp_path, old, new, said):
    with pytest.raises(api.ReleaseError) as caught:
        api.check(tmp_path, describe(old, new))
    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('__all__ = ["Item"', 'def refund(order): ...\n__all__ = ["refund", "Item"'),
        ("gift=False", "gift=False, card=None"),
        ("price: int = 0", "price: int = 0\n    stock: int = 0"),
        ("def _tidy(self)", "def tidy(self, well)"),
        ("_Base", "_Premises"),
        ('"open", "paid"', '"open", "paid", "sent"'),
    ],
)
def test_an_addition_or_a_private_change_passes(api, describe, tmp_path, old, new):
    assert "keep to 0.1.0" in api.check(tmp_path, describe(old, new))


def test_no_later_release_may_break_a_tagged_one(api, describe, tmp_path):
    api.accept(tmp_path, describe("def sell", "def vend"))  # With no tag, names may still change.
    for words in ("add .", "commit -qm Release", "tag v0.1.0"):
        git = "git -c user.name=test -c user.email= -c commit.gpgsign=false -c tag.gpgsign=false"
        subprocess.run([*git.split(), *words.split()], cwd=tmp_path, check=True)
    for version in ("0.1.0", "0.1.1", "1.0.0"):
        with pytest.raises(api.ReleaseError, match=r"These break v0\.1\.0"):
            api.accept(tmp_path, describe(version=version))
    with pytest.raises(api.ReleaseError, match=r"not that of 0\.2\.0"):
        api.check(tmp_path, describe(version="0.2.0"))
    later = describe("def sell", "def vend", version="0.2.0")
    assert "with 0 breaking changes" in api.accept(tmp_path, later)
    assert "keep to 0.2.0" in api.check(tmp_path, later)


def test_commands_keep_their_options(api):
    def facts(*parameters, name="run"):
        group = click.Group(commands=[click.Command(name, params=list(parameters))])
        return list(importlib.import_module("releasing.api_fronts").command_facts("tiny", group))

    def broken(*parameters, **options):
        return list(api.broken_promises(facts(store), facts(*parameters, **options)))

    store, key = click.Option(["--store"]), click.Option(["--key"], required=True)
    assert broken(store, click.Option(["--json"], is_flag=True)) == []
    assert broken(click.Option(["--db"])) == ["tiny run :: --store VALUE: No longer so"]
    assert broken(store, key) == ["tiny run :: --key VALUE: Now required"]
    assert broken(store, click.Argument(["file"])) == ["tiny run :: argument 1: Now required"]
    assert broken(key, name="go") == [
        "tiny run: No longer so",
        "tiny run :: --store VALUE: No longer so",
    ]


def test_routes_keep_their_fields(api):
    def facts(path="/runs", required=(), reply="id"):
        def json(schema):
            return {"content": {"application/json": {"schema": schema}}}

        operation = {
            "requestBody": json({"$ref": "#/components/schemas/Start"}),
            "responses": {"201": json({"properties": {reply: {}}})},
        }
        schemas = {"Start": {"properties": {"input": {}}, "required": required}}
        document = {"paths": {path: {"post": operation}}, "components": {"schemas": schemas}}
        return list(importlib.import_module("releasing.api_fronts").route_facts(document))

    def broken(**change):
        return list(api.broken_promises(facts(), facts(**change)))

    assert broken() == []
    assert broken(path="/jobs")[0] == "POST /runs: No longer so"
    assert broken(required=["input"]) == ["POST /runs :: body input: Now required"]
    assert broken(reply="key") == ["POST /runs :: reply 201 id: No longer so"]
