"""Starting MPI jobs on this machine, with the `mpiexec` of the `mpich` wheel."""

import shutil
import sysconfig
from importlib.util import find_spec

import pytest

MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts"))
needs_mpi = pytest.mark.skipif(not (MPIEXEC and find_spec("mpi4py")), reason="needs `pip install mpi4py mpich`")
