"""Failures that the user should read about. Any other exception is a bug, and traps."""

from wit_world.imports.tfbox_provider_types import Diagnostic, PathStep_Attribute, Severity


class Problem(Exception):
    def __init__(self, summary: str, detail: str, attribute: str | None = None) -> None:
        super().__init__(summary)
        self.diagnostic = Diagnostic(
            Severity.ERROR, summary, detail, [PathStep_Attribute(attribute)] if attribute else []
        )
