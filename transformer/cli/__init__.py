"""The `transformer` command."""

import os
import sys
import warnings

from transformer.cli.commands import app
from transformer.errors import InputError

__all__ = ["main"]


def main() -> None:
    """Run a command. Faults that a user can cure end in one message, and never in a traceback."""
    for stream in (sys.stdout, sys.stderr):  # Text is UTF-8 everywhere, even in a pipe on Windows.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")  # Or `datasets` reports every load to a server.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="transformer")
    except (InputError, OSError, FloatingPointError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Try a smaller --preset, --batch-tokens or --beam, or less data.")
