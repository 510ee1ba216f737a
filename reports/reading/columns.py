"""Match the names in a header to the columns that a caller wants."""

import re
from collections.abc import Mapping, Sequence


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


class Columns:
    """Wanted columns. Case, spaces, hyphens and underscores in a name do not matter."""

    def __init__(
        self, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, str]
    ) -> None:
        self.required = tuple(required)
        self.names = (*required, *optional)
        self._exact = {_key(name): name for name in self.names}
        self._aliases = {_key(alias): name for alias, name in aliases.items()}

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """The positions that could hold each column. Its own name beats an alias."""
        exact: dict[str, list[int]] = {}
        aliased: dict[str, list[int]] = {}
        for position, key in enumerate(map(_key, header)):
            if key in self._exact:
                exact.setdefault(self._exact[key], []).append(position)
            elif key in self._aliases:
                aliased.setdefault(self._aliases[key], []).append(position)
        found = aliased | exact
        return {name: found[name] for name in self.names if name in found}

    def missing(self, header: Sequence[str]) -> list[str]:
        found = self.candidates(header)
        return [name for name in self.required if name not in found]

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each column that is present. A ValueError says what is wrong."""
        if missing := self.missing(header):
            seen = ", ".join(repr(name[:30]) for name in header[:15]) or "nothing"
            raise ValueError(
                f"no column named {' or '.join(map(repr, missing))}. "
                f"Needed: {', '.join(self.required)}. Found: {seen}."
            )
        found = self.candidates(header)
        for name, positions in found.items():
            if len(positions) > 1:
                rivals = " and ".join(repr(header[position]) for position in positions[:2])
                raise ValueError(f"the columns {rivals} both give {name!r}. Keep one of them.")
        return {name: positions[0] for name, positions in found.items()}
