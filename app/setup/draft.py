"""A config in the making: tables that are checked one by one, then written with comments."""

import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.errors import ConfigError
from app.local import signals
from app.settings.environment import dotenv_path, read_dotenv
from app.settings.faults import Place, spelled, value_faults
from app.settings.private_files import write_private
from app.settings.writing import Key, Table, as_toml
from app.setup import keys

M = TypeVar("M", bound=BaseModel)

_HEADING = """\
# After an edit, run: stocksync check
# Names in ${...} take their values from the .env beside this file.
"""


class WrongSettings(ConfigError):
    def __init__(self, faults: Mapping[Place, str]) -> None:
        lines = (f"{spelled(place) or 'It'}: {cause}." for place, cause in faults.items())
        super().__init__("\n".join(lines))
        self.settings = set(map(spelled, faults))


class Draft:
    def __init__(self, path: Path) -> None:
        """Raises `ConfigError` now, rather than after the questions, if it could not be saved."""
        self.path = path
        self.tables: Table = {}
        self._saved = self._kept_keys = False
        self.dotenv = dotenv_path(path)
        if not os.access(path.parent, os.W_OK):
            raise ConfigError(
                f"{path.parent} is not a folder that you can write to. "
                "Run init in one that is, or set STOCKSYNC_CONFIG."
            )
        for file in (path, self.dotenv):
            if file.is_dir():
                raise ConfigError(f"{file} is a folder. Rename it, or run init elsewhere.")
        read_dotenv(self.dotenv).require_whole()

    def parse(self, model: type[M], table: Table) -> M:
        """As the config would give it. Raises `WrongSettings`."""
        try:
            return model.model_validate(_revealed(table), context={"folder": self.path.parent})
        except ValidationError as error:
            raise WrongSettings(value_faults(error, model)) from None

    def keep_keys(self, table: Table) -> None:
        """Call it once they have worked: a key is shown only once, so Ctrl-C must not lose it."""
        for name, value in table.items():
            if isinstance(value, Key):
                with signals.uninterrupted():
                    table[name] = keys.keep(self.dotenv, value)
                    self._kept_keys = True

    def set_mode(self, mode: str) -> None:
        for channel in self.tables["channels"].values():
            for warehouse in channel["warehouses"]:
                warehouse["mode"] = mode

    def back_up(self) -> Path:
        """Copies the present config to a name that is not taken."""
        names = (f"{self.path.name}.old{number or ''}" for number in count())
        copy = next(each for each in map(self.path.with_name, names) if not each.exists())
        with signals.uninterrupted():
            return Path(shutil.copy2(self.path, copy))

    def save(self) -> None:
        text = f"{_HEADING}\n{as_toml(self.tables)}"
        try:
            with signals.uninterrupted():
                write_private(self.path.resolve(), text)
                self._saved = True
        except OSError as error:
            raise ConfigError(f"{self.path} cannot be written: {error.strerror}.") from None

    def standing(self) -> str:
        """Where things stand, for a person who stops half-way."""
        if self._saved:
            return f'{self.path} is written, with mode = "observe".'
        config = f"{self.path.name} is as it was" if self.path.exists() else "No config is written"
        kept = " The keys that worked are in .env, and init will offer them again."
        return f"{config}.{kept if self._kept_keys else ''}"


def _revealed(value: Any) -> Any:
    match value:
        case dict():
            return {name: _revealed(inner) for name, inner in value.items()}
        case list():
            return list(map(_revealed, value))
    return value.value if isinstance(value, Key) else value
