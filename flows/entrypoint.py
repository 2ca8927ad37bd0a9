"""The flow, for the runs that `serve` starts in the user's folder.

Prefect puts that folder first on the path while it imports this, so a statistics.py there would pass for Python's own.
"""

import sys
from pathlib import Path

_searched = sys.path[:]
if sys.path[0] == str(Path.cwd()):
    del sys.path[0]
try:
    from plumbstat.flows.job import run_job
finally:
    sys.path[:] = _searched

__all__ = ["run_job"]
