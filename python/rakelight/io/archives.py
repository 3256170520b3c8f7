"""The container of every model: a versioned `.npz` with a JSON header and no pickles."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import limits
from ..arrays import Array, packed
from ..errors import InputError, about, choice
from .atomic import PathLike, as_path, replacing

FORMAT = "rakelight-model"
VERSION = 2
T = TypeVar("T")


@dataclass(frozen=True)
class Archive:
    """A model as plain data. `header` has its `task`, and whatever else that task keeps."""

    header: dict[str, Any]
    arrays: Mapping[str, Array]

    def array(self, name: str) -> Array:
        """Contiguous and aligned, wherever it came from."""
        array = self.arrays[name]
        return packed(array, array.dtype.newbyteorder("="))

    def optional(self, name: str) -> Array | None:
        return self.array(name) if name in self.arrays else None


def write_archive(path: PathLike, archive: Archive) -> None:
    header = json.dumps({"format": FORMAT, "version": VERSION, **archive.header})
    entries: dict[str, Any] = {"header": np.frombuffer(header.encode(), np.uint8), **archive.arrays}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **entries)


def read_archive(path: PathLike, parse: Callable[[Archive], T]) -> T:
    """What `parse` makes of a file. Whatever it stumbles on is reported as damage to the file."""
    with about(path), as_path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                assert arrays.zip
                limits.check_memory(2 * sum(entry.file_size for entry in arrays.zip.infolist()), "the model")
                header = json.loads(arrays["header"].tobytes())
                choice("the format", header["format"], [FORMAT])
                if header["version"] not in range(1, VERSION + 1):
                    raise InputError(
                        f"the model has format version {header['version']!r}; upgrade rakelight to open it"
                    )
                if header.get("classes") == []:
                    raise ValueError("no classes")
                return parse(Archive(header, arrays))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile, NumPy and json each have their own ways to fail
            raise InputError(
                f"not a rakelight model, or a damaged one ({error!r:.120}); copy or train it again"
            ) from None
