"""Fails if a top-level module imports one that is not in a lower layer, or is in a circle."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each crate's layers, from the top down. Modules in one layer do not know of each other.
LAYERS = {
    "runtime": """
        session
        sandbox
        gateway files aws
        credentials net
        operation
        journal audit locks paths placeholder
        observer
        catalog
        policy error mask members
        contract private_dir sync text
    """,
    "cli": """
        commands
        driver port
        config mirror hidden logging
        component store
        oci
        hint stop progress
        invocation say
        address folders terminal versions
    """,
}

PATH = re.compile(r"\b(crate|super)::(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|\w+)")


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


def faults(source: Path, layers: str) -> Iterator[str]:
    depths = {name: n for n, line in enumerate(layers.splitlines()) for name in line.split()}
    roots = [file for file in (source / "lib.rs", source / "main.rs") if file.exists()]
    exported = re.findall(r"pub use (\w+)::(\{[^}]*\}|\w+)", roots[0].read_text())
    homes = {name: module for module, names in exported for name in first_names(names)}
    for file in sorted(set(source.rglob("*.rs")) - set(roots)):
        module = file.relative_to(source).parts[0].removesuffix(".rs")
        if module not in depths:
            yield f"{file}: {module} is in no layer"
            continue
        for line, name in imports(file, file.parent == source):
            used = homes.get(name, name)
            if used != module and used in depths and depths[used] <= depths[module]:
                yield f"{file}:{line}: {module} uses {used}, which is not below it"


def main() -> int:
    found = [it for crate, layers in LAYERS.items() for it in faults(Path(crate, "src"), layers)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
