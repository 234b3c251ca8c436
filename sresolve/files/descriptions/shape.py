"""tifffile's own description, which gives a stack its dimensions."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from sresolve.files.picture import Change, TiffTag


@dataclass(frozen=True)
class StackShape:
    facts: dict[str, Any]  # all that the description holds
    leading: tuple[int, ...]  # the lengths of the axes that the pages run through
    leading_axes: str
    page: tuple[int, ...]  # as it is written

    name = "stack's shape"

    def changed(self, change: Change) -> StackShape:
        return StackShape(
            self.facts, self.leading, self.leading_axes, (*change.new_size(self.page[:2]), *self.page[2:])
        )

    def text(self) -> str:
        facts = {key: value for key, value in self.facts.items() if key != "truncated"}
        facts["shape"] = [*self.leading, *self.page]
        if "axes" in facts:
            facts["axes"] = self.leading_axes + "YXS"[: len(self.page)]
        return json.dumps(facts)

    def tags(self) -> list[TiffTag]:
        return []
