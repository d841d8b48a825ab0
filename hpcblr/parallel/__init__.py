"""Processes working together. The only importer of mpi4py, and only when MPI is in use."""

from hpcblr.parallel.launch import is_leader, world
from hpcblr.parallel.team import Team, together

__all__ = ["Team", "is_leader", "together", "world"]
