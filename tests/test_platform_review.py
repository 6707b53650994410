"""The built zip holds nothing that the review of Blender's extensions platform refuses."""

import ast
import sys
import tomllib
import zipfile

import pytest

pytestmark = pytest.mark.no_blender

THREADS = {"threading", "_thread", "queue", "concurrent", "multiprocessing", "asyncio"}
NETWORK = {"socket", "socketserver", "ssl", "http", "urllib.request", "ftplib", "smtplib", "xmlrpc", "webbrowser"}
IMPORT_STATE = {"sys.modules", "sys.path", "sys.meta_path", "sys.path_hooks", "site"}
REFUSED = THREADS | NETWORK | IMPORT_STATE | {"ensurepip", "eval", "exec"}
IN_BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras", "blf", "addon_utils", "numpy", "pxr"}
IN_BLENDER |= {"charset_normalizer"}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{each.name}" for each in node.names)


def objections(source, bundled=()):
    """What a module uses that is refused or that Blender lacks. Scripts in its strings count too."""
    tree = ast.parse(source)
    imported, known = set(imports(tree)), {*sys.stdlib_module_names, *IN_BLENDER, *bundled}
    called = {node.func.id for node in ast.walk(tree) if isinstance(getattr(node, "func", None), ast.Name)}
    used = {f"{name}." for name in imported | called & {"eval", "exec"}}
    refused = {each for each in REFUSED if any(name.startswith(f"{each}.") for name in used)}
    written = {each for each in IMPORT_STATE if "." in each and each in source}
    return refused | written | {name.partition(".")[0] for name in imported} - known


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def run():\n import distributed", {"distributed"}),
        ("from concurrent.futures import ThreadPoolExecutor", {"concurrent"}),
        ("from urllib import parse, request", {"urllib.request"}),
        ("from sys import path", {"sys.path"}),
        ("START = 'sys.modules[name] = package'", {"sys.modules"}),
        ("from motion_quality import api\nexec(text)", {"motion_quality", "exec"}),
        ("from . import api\nimport numpy, urllib.parse", set()),
    ],
)
def test_the_review_sees_each_kind_of_fault(source, expected):
    assert objections(source) == expected


def test_the_zip_is_self_contained_offline_and_without_threads(archive):
    with zipfile.ZipFile(archive) as built:
        files = {name: built.read(name) for name in built.namelist()}
    manifest = tomllib.loads(files["blender_manifest.toml"].decode())
    wheels = [name.removeprefix("./") for name in manifest["wheels"]]
    bundled = [name.removeprefix("wheels/").partition("-")[0].lower() for name in wheels]
    found = {name: objections(data.decode(), bundled) for name, data in files.items() if name.endswith(".py")}
    assert "batch/worker.py" in found and {name: own for name, own in found.items() if own} == {}
    assert list(manifest["permissions"]) == ["files"]
    assert all(name in files and name.endswith("-none-any.whl") for name in wheels)
