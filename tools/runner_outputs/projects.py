"""Tiny projects for each test runner, and the commands to run in them.

A project has a test that passes, and a second that passes or fails. In the other two cases both
are skipped, or there is none.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    """`test` is one test, with NAME and NUMBER to fill in; `skip` turns it into a skipped one."""

    version: str
    commands: list[str]
    file: str
    test: str
    skip: tuple[str, str]
    frame: str = "TESTS"
    others: dict[str, str] = field(default_factory=dict)

    def files(self, case: str) -> dict[str, str]:
        test = self.test.replace(*self.skip) if case == "skipped" else self.test
        numbers = {"passing": "22", "failing": "32", "skipped": "33", "empty": ""}[case]
        tests = [
            test.replace("NAME", name).replace("NUMBER", number)
            for name, number in zip(("One", "Two"), numbers, strict=False)
        ]
        return {self.file: self.frame.replace("TESTS", "\n".join(tests)) + "\n", **self.others}


def python(version: str, *commands: str, **others: str) -> Project:
    return Project(
        version,
        list(commands),
        "test_sum.py",
        "    def testNAME(self):\n        self.assertEqual(1 + 1, NUMBER)",
        ("    def", "    @unittest.skip('later')\n    def"),
        "import unittest\n\nclass SumTest(unittest.TestCase):\n    pass\nTESTS",
        {name.replace("_dot_", "."): text for name, text in others.items()},
    )


def javascript(version: str, commands: list[str], imports: str, file: str, **kw: str) -> Project:
    call = kw.get("call", "test")
    test = f"{call}('NAME', ({kw.get('argument', '')}) => {{ {kw.get('check', _THROW)} }});"
    package = '{"name": "sum", "version": "1.0.0", "scripts": {"test": "COMMAND"}}'
    return Project(
        version,
        commands,
        file,
        test,
        (f"{call}(", kw.get("skipped", f"{call}.skip") + "("),
        f"{imports}\n{kw.get('frame', 'TESTS')}",
        {"package.json": package.replace("COMMAND", commands[0])},
    )


_THROW = "if (1 + 1 !== NUMBER) throw new Error('wrong sum');"
_MANAGE = """\
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure()
execute_from_command_line()
"""
_TOX = "[testenv]\nskip_install = true\ncommands = python -m unittest\n"
_NOX = """\
import nox
@nox.session(python=False)
def tests(session):
    session.run("pytest")
"""
_PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
_PLUGINS = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}  # Debian's.
_POM = f"""\
<project><modelVersion>4.0.0</modelVersion>
<groupId>sum</groupId><artifactId>sum</artifactId><version>1</version>
<properties><maven.compiler.source>17</maven.compiler.source>
<maven.compiler.target>17</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version><scope>test</scope></dependency></dependencies>
<build><plugins>{"".join(_PLUGIN.format(*plugin) for plugin in _PLUGINS.items())}</plugins></build>
</project>"""
_GRADLE = """\
plugins { id 'java' }
dependencies {
    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
}
"""


def java(version: str, commands: list[str], others: dict[str, str]) -> Project:
    return Project(
        version,
        commands,
        "src/test/java/SumTest.java",
        "@Test public void testNAME() { Assert.assertEquals(NUMBER, 1 + 1); }",
        ("@Test", "@Ignore @Test"),
        "import org.junit.*;\npublic class SumTest {\nTESTS\n}",
        others,
    )


def go(version: str, *commands: str) -> Project:
    return Project(
        version,
        list(commands),
        "sum_test.go",
        "func TestNAME(t *testing.T) { if 1+1 != NUMBER { t.Fail() } }",
        ("{ if", "{ t.Skip(); if"),
        'package sum\nimport "testing"\nvar _ testing.T\nTESTS',
        {"go.mod": "module example.com/sum\n", "util/util.go": "package util\n"},
    )


def rust(version: str, *commands: str) -> Project:
    return Project(
        version,
        list(commands),
        "src/lib.rs",
        "#[test] fn testNAME() { assert_eq!(1 + 1, NUMBER); }",
        ("#[test]", "#[test] #[ignore]"),
        "#![allow(non_snake_case)]\nTESTS",
        {"Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n'},
    )


PROJECTS = {
    "pytest": python(
        "pytest --version",
        *("pytest", "pytest -q", "pytest -v --color=yes", "pytest -n 2", "make test"),
        Makefile="test:\n\tpytest -q\n",
    ),
    "pytest-sugar": python("pytest --version", "pytest --force-sugar"),
    "pytest-4": python(
        "pytest --version 2>&1 | cut -d, -f1", "pytest --assert=plain", "pytest -q --assert=plain"
    ),
    "unittest": python("python --version", "python -m unittest", "python -m unittest -v"),
    "django": python("django-admin --version", "python manage.py test", manage_dot_py=_MANAGE),
    "nose2": python("pip show nose2 | grep ^Version", "nose2"),
    "tox": python("tox --version | cut -d' ' -f1", "tox -e py", tox_dot_ini=_TOX),
    "nox": python("nox --version", "nox -s tests", noxfile_dot_py=_NOX),
    "sympy": Project(
        "pip show sympy | grep ^Version",
        ["python bin/test"],
        "test_sum.py",
        "def test_NAME():\n    assert 1 + 1 == NUMBER",
        ("    assert", "    skip('later')\n    assert"),
        "from sympy.testing.pytest import skip\nTESTS",
        {
            "bin/test": "import os, sys\nfrom sympy.testing import runtests as r\n"
            "tests = r.SymPyTests(r.PyTestReporter(colors=False))\n"
            "tests._root_dir = os.getcwd()\n"
            "tests._testfiles.append(os.path.abspath('test_sum.py'))\n"
            "sys.exit(not tests.test())\n"
        },
    ),
    "jest": javascript("jest --version", ["jest", "npm test"], "", "sum.test.js"),
    "vitest": javascript(
        "vitest --version", ["vitest run"], "import {test} from 'vitest';", "sum.test.mjs"
    ),
    "mocha": javascript("mocha --version", ["mocha", "npm test"], "", "test/sum.js", call="it"),
    "node": javascript(
        "node --version",
        ["node --test --test-reporter=tap", "node --test --test-reporter=spec"],
        "import {test} from 'node:test';",
        "sum.test.mjs",
    ),
    "bun": javascript(
        "bun --version", ["bun test", "bun run test"], "import {test} from 'bun:test';", "a.test.js"
    ),
    "deno": javascript(
        "deno --version",
        ["deno test"],
        "",
        "a.test.js",
        call="Deno.test",
        skipped="Deno.test.ignore",
    ),
    "ava": javascript(
        "ava --version",
        ["ava", "npm test"],
        "import test from 'ava';",
        "sum.test.mjs",
        argument="t",
        check="t.is(1 + 1, NUMBER);",
    ),
    "jasmine": javascript(
        "jasmine version",
        ["jasmine sum.spec.js"],
        "",
        "sum.spec.js",
        call="it",
        skipped="xit",
        check="expect(1 + 1).toBe(NUMBER);",
    ),
    "playwright": javascript(
        "playwright --version",
        ["playwright test", "npm test"],
        "import {test} from '@playwright/test';",
        "sum.spec.mjs",
    ),
    "go": go("go version", "go test ./...", "go test -v ./...", "go test -json ./..."),
    "gotestsum": go("dpkg-query -W gotestsum", "gotestsum"),
    "cargo": rust("cargo --version", "cargo test --offline"),
    "nextest": rust("cargo nextest --version", "cargo nextest run --offline"),
    "maven": java(
        "mvn --version | grep -o 'Apache Maven [0-9.]*'",
        ["mvn -o -B test", "mvn test -o -DskipTests"],
        {"pom.xml": _POM},
    ),
    "gradle": java(
        "gradle --version | grep ^Gradle",
        ["gradle --offline --no-daemon test"],
        {"build.gradle": _GRADLE},
    ),
    "rspec": Project(
        "rspec --version",
        ["rspec"],
        "spec/sum_spec.rb",
        "it('NAME') { expect(1 + 1).to eq(NUMBER) }",
        ("it(", "xit("),
        "RSpec.describe 'sum' do\nTESTS\nend",
    ),
    "minitest": Project(
        "ruby -rminitest -e 'puts Minitest::VERSION'",
        ["ruby -Itest test/sum_test.rb", "rake test"],
        "test/sum_test.rb",
        "def test_NAME; assert_equal NUMBER, 1 + 1; end",
        ("; assert", "; skip; assert"),
        "require 'minitest/autorun'\nclass SumTest < Minitest::Test\nTESTS\nend",
        {"Rakefile": "require 'rake/testtask'\nRake::TestTask.new { _1.pattern = 'test/*.rb' }\n"},
    ),
    "phpunit": Project(
        "phpunit --version",
        ["phpunit tests", "composer test"],
        "tests/SumTest.php",
        "public function testNAME() { $this->assertSame(NUMBER, 1 + 1); }",
        ("{ $this", "{ $this->markTestSkipped(); $this"),
        "<?php\nclass SumTest extends PHPUnit\\Framework\\TestCase {\nTESTS\n}",
        {"composer.json": '{"scripts": {"test": "phpunit tests"}}'},
    ),
    "ctest": Project(
        "ctest --version",
        ["ctest"],
        "CTestTestfile.cmake",
        "add_test(NAME_ test 2 = NUMBER)",
        ("NUMBER)", "NUMBER)\nset_tests_properties(NAME_ PROPERTIES SKIP_RETURN_CODE 1)"),
    ),
}
