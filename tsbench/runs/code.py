"""Fingerprints of the code that can affect a run, found by following imports without running them."""

import functools
import importlib
import importlib.util
import inspect
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tsbench.config.schema import Component, targets_in
from tsbench.config.tree import ConfigTree
from tsbench.core import snapshot
from tsbench.core.source import Source, parse, with_parents
from tsbench.core.spec import RELEASED_CODE, Code, Settings, digest, released_code
from tsbench.fork.imports import forget_edited
from tsbench.fork.model_file import ModelFile

_TRAINING = {"tsbench.runs.choose", "tsbench.runs.search"}
# What these do to a run shows in its settings or in its data's fingerprint, or is nothing.
_LEFT_OUT = re.compile(
    r"tsbench(\.(api|cli|commands|conf|config|errors|files|process|progress|reporting"
    r"|core\.(metrics|result|snapshot|source|spec)|data\.reading|\w+\.options)(\..*)?)?"
)
_PACKAGE = Path(__file__).parents[1]

# The user's modules, with each one's file and fingerprint when last seen.
_imported_as: dict[str, object] = {}


class Fingerprints:
    """The code of each combination of parts, as it was when first asked for."""

    def __init__(self) -> None:
        importlib.invalidate_caches()
        self._known: dict[str, Code] = {}

    def of(self, parts: Iterable[Component]) -> Code:
        """Each part's target, and all that the parts or training import, less installed libraries."""
        targets, roots, files, options = {}, set(_TRAINING), set[str](), dict[str, Any]()
        for part in parts:
            targets[f"{part.group}={part.name}"] = part.definition
            roots.update(*map(with_parents, [part.target or "", *targets_in(part.options)]))
            options |= {name: value for name, value in part.options.items() if isinstance(value, str)}
            files.update([part.file] if part.file else [])
        folders = list(filter(os.path.isdir, options.values()))
        key = repr((targets, sorted(roots), sorted(files), folders))
        if key not in self._known:
            imported, model_files = set(sys.modules), [ModelFile(file) for file in sorted(files)]
            modules = _reachable(roots.union(*(file.outside_imports for file in model_files)), options)
            _forget_edited(modules, imported)
            self._known[key] = targets | dict(sorted(modules.items())) | _of_model_files(model_files)
        return self._known[key]

    def version(self, part: Component) -> str:
        """Names the state of one of the user's parts."""
        return digest(own_part(self.of([part])))


def own_part(code: Code) -> Code:
    """What the release of tsbench does not account for."""
    return dict(sorted(code.items() - released_code().items()))


def source_file(module: str) -> Path | None:
    """None for an installed library, and for a name that is no Python file."""
    if _is_ours(module):
        stem = _PACKAGE.joinpath(*module.split(".")[1:])
        return next(
            (path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None
        )
    origin = getattr(_find(module), "origin", None) or getattr(sys.modules.get(module), "__file__", None)
    return (
        Path(origin)
        if origin and origin.endswith(".py") and not snapshot.is_installed(Path(origin))
        else None
    )


def _of_model_files(model_files: list[ModelFile]) -> Code:
    """By each file's place in its fork, so that a fork can move."""
    code: Code = {}
    for model_file in model_files:
        forget_edited(model_file)
        for path, source in model_file.sources.items():
            snapshot.keep(path, source.text)
            name = path.relative_to(model_file.fork.root).as_posix()
            # An ensemble's members may come from two forks with the same file names.
            code[name] = code.get(name, "") + source.fingerprint
    return code


def _reachable(roots: set[str], options: Settings) -> Code:
    """`options` are the parts' keywords, which may name a folder to import from."""
    unsure = set[str]()  # imports that may depend on a change to sys.path
    found, seen, waiting = {}, set(roots), sorted(roots, reverse=True)
    while waiting:
        name = waiting.pop()
        if _LEFT_OUT.fullmatch(name) or not (source := _read(name)):
            continue
        if path := None if _is_ours(name) else source_file(name):
            snapshot.keep(path, source.text, name)
        found[name], imports = source.fingerprint, set(source.imports)
        if released_code().get(name) == source.fingerprint:
            imports = set(filter(_is_ours, imports))  # the rest are libraries, however they were installed
        if source.changes_path and not _is_ours(name):
            _follow_path_changes(name, source, options)
            seen -= imports - found.keys()  # what led nowhere may lead somewhere now
            unsure |= {other for other in imports if "." not in other}
        if source.loads_by_name and path:
            neighbours = _neighbours(name, path)  # counted, but neither run nor followed
            found |= {other: each.fingerprint for other in neighbours if (each := _read(other))}
        waiting += sorted(imports - seen)
        seen |= imports
    for name in unsure:
        if _find(name) is None:
            snapshot.expect_absent(name)
    return found


def _follow_path_changes(name: str, source: Source, options: Settings) -> None:
    """Makes those of the module's top level, and those in its functions whose values are known already."""
    names = {"os": os, "sys": sys, "Path": Path}
    with suppress(Exception):  # building the model reports it
        names |= vars(importlib.import_module(name))
    for expression in source.added_paths:
        with suppress(Exception):
            if (folder := os.fspath(eval(expression, names, options))) not in sys.path:
                sys.path.append(folder)


def _read(module: str) -> Source | None:
    if _is_ours(module):
        return _read_ours(module)
    if module == "__main__" and not source_file(module):
        return _read_notebook(sys.modules[module])
    return _read_file(module)


@functools.cache
def _read_ours(module: str) -> Source | None:
    """Once, because this process keeps the tsbench that it started with."""
    return _read_file(module)


def _read_file(module: str) -> Source | None:
    if not (path := source_file(module)):
        return None
    return parse(path.read_bytes(), module if path.name == "__init__.py" else module.rpartition(".")[0])


def _read_notebook(module: ModuleType) -> Source:
    """A notebook has no file, so the compiled functions that it defines stand for its source."""

    def spelt(value: object) -> object:
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, [spelt(constant) for constant in value.co_consts]]
        return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)

    names = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    homes = {getattr(inspect.getmodule(value), "__name__", "") for value in names.values()}
    defined = [value for value in names.values() if inspect.getmodule(value) is module]
    members = [m for value in defined for m in (vars(value).values() if inspect.isclass(value) else [value])]
    functions = [inspect.unwrap(getattr(member, "fget", member)) for member in members]
    codes = [function.__code__ for function in functions if inspect.isfunction(function)]
    used = {name: names.get(name) for code in codes for name in code.co_names}
    constants = {
        name: repr(value) for name, value in used.items() if isinstance(value, int | float | str | tuple)
    }
    return Source(digest([[spelt(code) for code in codes], constants]), imports=tuple(homes - {""}))


def _forget_edited(modules: Code, imported: set[str]) -> None:
    """In a process that lives on, as a notebook's does, the next import must see an edit."""
    names = [name for name in modules if not _is_ours(name) and name != "__main__"]
    users = {name: (source_file(name), modules[name]) for name in names}
    if any(_imported_as.get(name) != state and name in imported for name, state in users.items()):
        # All of them, since one may hold what another defined, and a package holds its modules.
        for name in {package for module in [*users, *_imported_as] for package in with_parents(module)}:
            sys.modules.pop(name, None)
    _imported_as.update(users)


def _find(module: str) -> ModuleSpec | None:
    """Where an import would find the module now. Unlike importlib's find_spec, this imports no parent."""
    parent, _, name = module.rpartition(".")
    if parent:
        folders = _folders(parent)
        return PathFinder.find_spec(name, folders) if folders else None
    finders = [] if module == "__main__" else snapshot.other_finders()
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def _folders(package: str) -> list[str]:
    parent, _, name = package.rpartition(".")
    if parent:
        return [str(Path(folder, name)) for folder in _folders(parent) if Path(folder, name).is_dir()]
    return list(getattr(_find(package), "submodule_search_locations", None) or ())


def _neighbours(module: str, path: Path) -> set[str]:
    """The modules beside this one, and one folder down."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    files = [*path.parent.glob("*.py"), *path.parent.glob("[!.]*/*.py")]
    names = (".".join(file.relative_to(path.parent).with_suffix("").parts) for file in files)
    return {f"{package}.{name}".lstrip(".").removesuffix(".__init__") for name in names}


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "tsbench"


def release() -> Code:
    """All of tsbench's code as it stands."""
    tree = ConfigTree()
    targets = {
        f"{group}={name}": tree.compose({group: name}).declarations.get(f"{group}._target_") or ""
        for group in ("model", "attention", "cross_attention", "norm")
        for name in tree.options(group)
    }
    targets |= {f"loss={name}": tree.function("loss", name).target or "" for name in tree.options("loss")}
    paths = (path.relative_to(_PACKAGE.parent).with_suffix("") for path in _PACKAGE.rglob("*.py"))
    names = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    modules = {
        name: source.fingerprint
        for name in names
        if not _LEFT_OUT.fullmatch(name) and (source := _read(name))
    }
    return targets | modules


if __name__ == "__main__":
    if "--check" not in sys.argv:
        RELEASED_CODE.write_text(json.dumps(release(), indent=1, sort_keys=True) + "\n")
    elif released_code() != release():
        sys.exit("The source differs from the released code. To release it, run: make release-code")
