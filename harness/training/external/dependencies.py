"""Find the code that a command can run, and the files that this code names.

Nothing is run. A job's copy of the folder holds no other source file, so code that this search
misses cannot run unnoticed.
"""

import ast
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from ..own_code import MAX_BYTES, OwnCode, bare_code
from .named_files import (
    MAX_LISTED,
    SETTINGS,
    SHELL,
    SOURCE,
    files_under,
    is_code,
    is_installed,
    is_interpreter,
    is_log,
    without_comments,
)

# Programs that read files which their command line does not name.
_READ_BY = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "snakemake": ("Snakefile",),
    "npm": ("package.json",),
    "uv": ("pyproject.toml",),
    "poetry": ("pyproject.toml",),
    "cargo": ("Cargo.toml", "*.rs"),
    "go": ("go.mod", "*.go"),
    "java": ("*.java",),
    "mvn": ("pom.xml", "*.java"),
    "gradle": ("build.gradle", "*.java", "*.kt"),
}
_EXCHANGED = ("train.jsonl", "dev.jsonl", "test.jsonl")  # in `{data}` and `{out}`
_WORD = re.compile(r"[^\s\"'`;&|<>()=,:\[\]]+")
_QUOTED = re.compile(r"\"([^\"\n]* [^\"\n]*)\"|'([^'\n]* [^'\n]*)'")
_REDIRECTION = re.compile(r"(?:>|\btee(?: -a)? )\s*[^\s;&|]+")
_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\w+|\{[^}]*\}|%s?")
_IMPORT = re.compile(r"(?:\bimport|\bfrom|(?<!\S)-\w*m)\s+([\w.]+(?:\s*,\s*[\w.]+)*)")
_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+\(?([\w\s,]+)")
_LOADERS = ("import_module", "__import__", "run_module")
_READERS = ("read", "load", "open")  # how their names begin
_WRITERS = ("write_text", "write_bytes", "to_csv", "to_json", "save", "savefig", "FileHandler")


class DependencyFinder:
    """Collects the files that code refers to. Data files under `private` are left out."""

    def __init__(self, folder: Path, private: Collection[Path] = ()) -> None:
        self.files: set[Path] = set()
        self.runs_originals = False  # some code may be loaded from the user's folder, not a copy
        self._folder, self._private = folder, private
        self._tree = list(islice(files_under(folder), MAX_LISTED))
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self._tree:
            self._by_name[path.name].append(path)
        on_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        self._places = dict.fromkeys([folder, *(_joined(folder, p) for p in on_path if p)])
        self._waiting: list[Path] = []
        self._in_command = True  # absolute paths in the command are redirected to the copy

    def follow(self, words: Sequence[str], named: Iterable[Path]) -> set[Path]:
        """Return all files that a command leads to. `named` are those that it names directly."""
        self._add(named)
        self._read_text(" ".join(words), self._folder, data=True)
        self._in_command = False
        while self._waiting:
            path = self._waiting.pop()
            with suppress(OSError):
                if path.stat().st_size <= MAX_BYTES:
                    self._read_file(path)
        return self.files

    def _add(self, paths: Iterable[Path]) -> None:
        new = set(paths) - self.files
        self.files |= new
        self._waiting += sorted(new)

    def _read_file(self, path: Path) -> None:
        content, suffix = path.read_bytes(), path.suffix.lower()
        if b"\0" in content:
            return
        if suffix == ".py" or re.match(rb"#![^\n]*python", content):
            with suppress(SyntaxError, ValueError, RecursionError):  # another version of Python
                self._read_python(path, bare_code(content))
                return
        text = content.decode(errors="replace")
        if not suffix.startswith((".c", ".h")):  # where `#include` is no comment
            text = without_comments(text)
        if suffix in SETTINGS:
            self._read_text(text, path.parent, data=False)
        elif is_code(path):
            self._read_text(text, path.parent, data=True)
            if suffix not in SHELL:  # `require("./helper")` and `train: helper.o` give no suffix
                stems = set(re.findall(r"\w+", text))
                others = set(SOURCE) - {".py", *SHELL}
                self._add(p for p in self._tree if p.stem in stems and p.suffix.lower() in others)

    def _read_python(self, path: Path, code: str) -> None:
        here, tree = path.parent, ast.parse(code)
        if "sys.path" in code:
            self._places.update(dict.fromkeys([here, *here.parents[:2]]))
        for text in _strings(tree):
            self._read_text(text, here, data=True)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._import(alias.name, here)
            elif isinstance(node, ast.ImportFrom):
                base = path.parents[min(node.level, len(path.parents)) - 1] if node.level else here
                for alias in node.names:
                    self._import(f"{node.module or ''}.{alias.name}".lstrip("."), base)
            elif isinstance(node, ast.Call) and _called(node) in _LOADERS and node.args:
                if isinstance(name := node.args[0], ast.Constant):
                    self._import(str(name.value), here)
                else:  # it may be any module
                    self._add(p for p in self._tree if p.suffix == ".py" and here in p.parents)
        for module in re.findall(r"'-m', '([\w.]+)'", code):  # in a list for `subprocess`
            self._import(module, here)

    def _read_text(self, text: str, here: Path, *, data: bool) -> None:
        """Add the code that `text` names. With `data`, add the data files that it names too."""
        text = _REDIRECTION.sub(" ", text)
        quoted = [first or second for first, second in _QUOTED.findall(text)]
        words = [*dict.fromkeys([*_WORD.findall(text), *quoted, text.strip()])]
        words = [word for word in words if 0 < len(word) < 250 and "\0" not in word]
        for word in words:
            if os.path.isdir(place := _joined(here, word)) and not is_installed(place):  # noqa: PTH112
                self._places[place] = None
        for word in words:
            self._read_word(word, here, data)
        modules = [name.strip() for names in _IMPORT.findall(text) for name in names.split(",")]
        for package, names in _FROM_IMPORT.findall(text):
            modules += [f"{package}.{name}" for name in re.findall(r"\w+", names)]
        for module in modules:
            self._import(module, here)

    def _read_word(self, word: str, here: Path, data: bool) -> None:
        for pattern in _READ_BY.get(word.rpartition("/")[2], ()) if data else ():
            self._add(path for path in self._tree if fnmatchcase(path.name, pattern))
        found = self._files_named(word, here)
        code = [path for path in found if is_code(path)]
        self._add(code)
        if word.startswith(("/", "~")) and _joined(here, word) in code and not self._in_command:
            self.runs_originals = True
        if data and word.rpartition("/")[2] not in _EXCHANGED:
            self._add(path for path in found if self._is_input(path))
        if not found and not data and re.fullmatch(r"\w+(\.\w+)+", word):
            self._import(word, here)  # a setting such as `_target_: network.Net`

    def _files_named(self, word: str, here: Path) -> list[Path]:
        """Return the nearest file that a word names, or else all whose path ends like the word."""
        exact = {_joined(place, word) for place in (self._folder, here)}
        exact |= {_joined(place, word) for place in self._places if word.endswith(SOURCE)}
        exact.add(_joined(here, re.sub(r"^(\$\{?\w+\}?)?/", "", word)))  # as in "$HERE/train.py"
        found = [p for p in exact if os.path.isfile(p) and not is_installed(p)]  # noqa: PTH113
        found = [path for path in found if not is_interpreter(path, self._folder)]
        pattern = _VARIABLE.sub("*", word)
        name = pattern.rpartition("/")[2]
        if found or "." not in name:
            return found
        if "*" not in name:
            return self._by_name.get(name, [])
        if not (name.lower().endswith(SOURCE) or re.match(r"\w[^*]*/", pattern)):
            return []
        return [path for path in self._tree if path.match(pattern.lstrip("./"))]

    def _is_input(self, path: Path) -> bool:
        hidden = any(map(path.is_relative_to, self._private))
        return path.is_relative_to(self._folder) and not (hidden or is_log(path))

    def _import(self, module: str, here: Path) -> None:
        parts = module.removesuffix(".*").split(".")
        if not all(map(str.isidentifier, parts)) or parts[0] == "discotune":
            return
        top, places = parts[0], [here, *self._places]
        if not any((p / top).is_dir() or (p / f"{top}.py").is_file() for p in places):
            if top in sys.stdlib_module_names:
                return
            # It may be installed from here with `pip install -e`.
            places = [path.parent for path in self._by_name.get(f"{top}.py", ())]
            places += [p.parents[1] for p in self._by_name["__init__.py"] if p.parent.name == top]
            self.runs_originals |= bool(places)
        for place in places:
            for size in range(1, len(parts) + 1):
                base = place.joinpath(*parts[:size])
                files = [base.with_suffix(".py"), base / "__init__.py"]
                files += [base / "__main__.py"] * (size == len(parts))
                self._add(path for path in files if path.is_file() and not is_installed(path))


def named_inputs(source: OwnCode) -> list[Path]:
    """Return the data files that a user's function or class names by a relative path."""
    if not source.is_file:
        return []
    own = {Path(os.path.normpath(code.path)) for code in source.modules.values()}
    found = set[Path]().union(
        *(DependencyFinder(folder).follow([], own) for folder in source.folders())
    )
    return sorted(path for path in found if not is_code(path))


def inputs_in(folders: Iterable[Path], private: Collection[Path]) -> set[Path]:
    """Return the files in the data folders that a command names, as in `--prompts prompts`."""
    found: set[Path] = set()
    for folder in folders:
        files = list(islice(files_under(folder), MAX_LISTED))
        if len(files) < MAX_LISTED and not any(map(is_code, files)):
            found.update(p for p in files if not (is_log(p) or any(map(p.is_relative_to, private))))
    return found


def _joined(folder: Path, word: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(word)))  # noqa: PTH111 (never raises)


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _strings(node: ast.AST) -> Iterator[str]:
    """Yield the strings in Python code that may name a file which it reads or runs."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values)
    elif not (isinstance(node, ast.keyword) and node.arg in ("help", "description")):
        children = ast.iter_child_nodes(node)
        if isinstance(node, ast.Call) and _writes(node):  # what it writes may be read in place
            inner = (call for call in ast.walk(node) if isinstance(call, ast.Call))
            children = (c for c in inner if c is not node and _called(c).startswith(_READERS))
        for child in children:
            yield from _strings(child)


def _writes(call: ast.Call) -> bool:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = [str(value.value) for value in given if isinstance(value, ast.Constant)]
    if _called(call) == "open":
        return any(re.fullmatch(r"[wax][bt]?", mode) for mode in modes)
    return _called(call) in _WRITERS
