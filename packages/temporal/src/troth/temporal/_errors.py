"""This package's exception."""

from troth.core import beta
from troth.core.errors import TrothError


@beta
class FleetError(TrothError):
    """Temporal could not be reached, or refused us. No run is changed or lost by that."""
