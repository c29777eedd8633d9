"""Shares bytecode between the environments under test, which otherwise spend most of their time
compiling the same files. It is found by the source's hash, so each runs just what it installed."""

import _imp
import hashlib
import marshal
import os
from importlib.machinery import SourceFileLoader

FOLDER = os.environ["TROTH_TEST_BYTECODE"]
compile_source = SourceFileLoader.source_to_code


def source_to_code(loader, data, path, *others, **options):
    file = os.path.join(FOLDER, hashlib.sha256(data).hexdigest())
    if os.path.exists(file):
        with open(file, "rb") as kept:
            code = marshal.loads(kept.read())
        _imp._fix_co_filename(code, path)
        return code
    code = compile_source(loader, data, path, *others, **options)
    with open(f"{file}.{os.urandom(8).hex()}", "wb") as new:
        new.write(marshal.dumps(code))
    os.replace(new.name, file)
    return code


SourceFileLoader.source_to_code = source_to_code
