"""Specialists: folders that say what may be read from a service, and what to make of it."""

from fupan.team.specialists.checks import standard_checks
from fupan.team.specialists.folder import Operation
from fupan.team.specialists.operations import perform
from fupan.team.specialists.parameters import Parameter
from fupan.team.specialists.roster import Specialist, find_specialists

__all__ = ["Operation", "Parameter", "Specialist", "find_specialists", "perform", "standard_checks"]
