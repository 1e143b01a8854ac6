"""Fails on an import that points up a layer, or that closes a circle.

It checks the dependencies between crates, and the imports between each crate's top-level modules.
It also keeps the libraries from printing, and from naming tfbox's commands.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each list of layers runs from the top down. The names in one layer do not know of each other.
CRATES = """
    cli fuzz
    conformance port store
    engine oci
    plugin
    runtime
    content value
"""

# The modules of the other crates only have to be free of circles.
MODULES = {
    "runtime": """
        session fuzzing
        sandbox
        gateway files sockets programs aws azure permissions
        credentials
        operation
        ledger net
        journal status audit locks paths placeholder
        observer
        catalog
        policy error mask members
        contract group private_dir provenance text
    """,
    "cli": """
        commands
        driver mirror
        init ordering
        supervisor
        host
        project stop
        ui
        folders
    """,
}

# These build or test the product, or are guests, so they are outside its layers.
OUTSIDE = ("guest-build", "guest-sdk", "providers/", "tests")

PATH = re.compile(r"\b(crate::|(?:super::)+)(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|\w+)")
INLINE_TESTS = re.compile(r"(?m)^mod tests \{")
COMMANDS = "init|plan|apply|recover|port|check|call|mirror|allow|grants|audit|sandbox"
OUTPUT = re.compile(rf"\be?print(ln)?!|\btfbox ({COMMANDS})\b")

# Where an import is, what imports, and what it imports.
Arrow = tuple[str, str, str]


def first_names(tree: str) -> list[str]:
    """Returns the first name of each path in `a`, or in a group such as `{a::{b, c}, d}`."""
    inside = tree.removeprefix("{").removesuffix("}")
    while "{" in inside:
        inside = re.sub(r"\{[^{}]*\}", "", inside)
    return re.findall(r"(?:^|,)\s*(\w+)", inside)


def code_of(file: Path) -> str:
    return re.sub(r"(?m)^[ \t]*//.*$", "", file.read_text())


def imports(file: Path, depth: int) -> Iterator[tuple[int, str]]:
    """Yields each name that a module `depth` levels down takes from the root, with its line."""
    code = code_of(file)
    for path in PATH.finditer(code):
        is_in_tests = INLINE_TESTS.search(code, 0, path.start()) is not None
        if path[1] == "crate::" or path[1].count("super") == depth + is_in_tests:
            line = code.count("\n", 0, path.start()) + 1
            yield from ((line, name) for name in first_names(path[2]))


def module_arrows(source: Path) -> Iterator[Arrow]:
    (root,) = [file for file in (source / "lib.rs", source / "main.rs") if file.exists()]
    modules = {entry.stem for entry in source.iterdir()}
    exported = re.findall(r"pub use (\w+)::(?:\w+::)*(\{[^}]*\}|\w+)", root.read_text())
    homes = {name: module for module, names in exported for name in first_names(names)}
    for file in sorted(set(source.rglob("*.rs")) - {root}):
        parts = [part for part in file.relative_to(source).with_suffix("").parts if part != "mod"]
        for line, name in imports(file, len(parts)):
            used = homes.get(name, name)
            if used != parts[0] and used in modules:
                yield f"{file}:{line}", parts[0], used


def crate_arrows() -> Iterator[Arrow]:
    members = Path("Cargo.toml").read_text().split("members = [")[1].split("]")[0]
    for crate in re.findall(r'"(.+)"', members):
        if crate.startswith(OUTSIDE):
            continue
        manifest = Path(crate, "Cargo.toml")
        for used in re.findall(r"(?m)^(?:\[.*dependencies\.)?tfbox-([\w-]+)", manifest.read_text()):
            if not used.startswith(OUTSIDE):
                yield str(manifest), crate, used


def output(crate: str) -> Iterator[str]:
    for file in sorted(Path(crate, "src").rglob("*.rs")):
        for number, line in enumerate(code_of(file).splitlines(), 1):
            if OUTPUT.search(line):
                yield f"{file}:{number}: a library prints, or names a command"


def upward(arrows: Iterator[Arrow], layers: str) -> Iterator[str]:
    depths = {name: n for n, line in enumerate(layers.splitlines()) for name in line.split()}
    for place, user, used in arrows:
        if unlisted := {user, used} - depths.keys():
            yield f"{place}: {min(unlisted)} is in no layer"
        elif depths[used] <= depths[user]:
            yield f"{place}: {user} uses {used}, which is not below it"


def circles(arrows: Iterator[Arrow], crate: str) -> Iterator[str]:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for _, user, used in arrows:
        graph.add(used, user)
    try:
        graph.prepare()
    except CycleError as error:
        yield f"{crate}: these modules import each other: {' -> '.join(error.args[1])}"


def main() -> int:
    found = list(upward(crate_arrows(), CRATES))
    for crate in CRATES.split():
        arrows = module_arrows(Path(crate, "src"))
        found += upward(arrows, MODULES[crate]) if crate in MODULES else circles(arrows, crate)
        found += output(crate) if crate != "cli" else []
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
