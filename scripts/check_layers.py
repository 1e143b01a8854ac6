"""Fails on an import that points up a layer, or that closes a circle.

It checks the dependencies between crates, and the imports between each crate's top-level modules.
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
        gateway files aws
        credentials
        operation
        ledger net
        journal status audit locks paths placeholder
        observer
        catalog
        policy error mask members
        contract private_dir text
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

PATH = re.compile(r"\b(crate|super)::(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|\w+)")

# Where an import is, what imports, and what it imports.
Arrow = tuple[str, str, str]


def first_names(tree: str) -> list[str]:
    """Returns the first name of each path in `a`, or in a group such as `{a::{b, c}, d}`."""
    inside = tree.removeprefix("{").removesuffix("}")
    while "{" in inside:
        inside = re.sub(r"\{[^{}]*\}", "", inside)
    return re.findall(r"(?:^|,)\s*(\w+)", inside)


def imports(file: Path, is_top_level: bool) -> Iterator[tuple[int, str]]:
    """Yields each name that the file takes from the crate's root, with its line."""
    code = re.sub(r"(?m)^\s*//.*$", lambda it: "\n" * it[0].count("\n"), file.read_text())
    for path in PATH.finditer(code):
        # In a nested module, such as the tests', `super` is the file itself.
        is_unindented = code[: path.start()].endswith("\nuse ")
        if path[1] == "crate" or (is_top_level and is_unindented):
            line = code.count("\n", 0, path.start()) + 1
            yield from ((line, name) for name in first_names(path[2]))


def module_arrows(source: Path) -> Iterator[Arrow]:
    (root,) = [file for file in (source / "lib.rs", source / "main.rs") if file.exists()]
    modules = {file.stem for file in source.glob("*.rs")}
    exported = re.findall(r"pub use (\w+)::(\{[^}]*\}|\w+)", root.read_text())
    homes = {name: module for module, names in exported for name in first_names(names)}
    for file in sorted(set(source.rglob("*.rs")) - {root}):
        module = file.relative_to(source).parts[0].removesuffix(".rs")
        for line, name in imports(file, file.parent == source):
            used = homes.get(name, name)
            if used != module and used in modules:
                yield f"{file}:{line}", module, used


def crate_arrows() -> Iterator[Arrow]:
    for crate in CRATES.split():
        manifest = Path(crate, "Cargo.toml")
        section = manifest.read_text().split("[dependencies]")[1].split("\n[")[0]
        for used in re.findall(r"(?m)^tfbox-([\w-]+)", section):
            yield str(manifest), crate, used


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
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
