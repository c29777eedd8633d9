"""Runs on a fleet of workers. The store holds the journal, and Temporal says who goes on."""

from troth.temporal._errors import FleetError
from troth.temporal._fleet import Fleet
from troth.temporal._worker import Worker

__all__ = ["Fleet", "FleetError", "Worker"]
