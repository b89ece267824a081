"""`python -m app.local.download PREFIX SPEC...` installs packages from conda-forge."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rattler import Gateway, VirtualPackage, install, solve

from app.redaction import redact

_DEADLINE_SECONDS = 1500


async def download(prefix: Path, specs: list[str]) -> None:
    # Beside the prefix, so that files are linked into it and not copied.
    with TemporaryDirectory(dir=prefix.parent) as cache:
        async with asyncio.timeout(_DEADLINE_SECONDS):
            records = await solve(
                ["conda-forge"],
                specs,
                gateway=Gateway(cache_dir=Path(cache, "index"), show_progress=True),
                virtual_packages=VirtualPackage.detect(),
            )
            await install(records, prefix, cache_dir=Path(cache, "packages"), show_progress=True)


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[1]), sys.argv[2:]))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:  # rattler's errors have no base class of their own.
        sys.exit(redact(f"{type(error).__name__}: {error}"))
