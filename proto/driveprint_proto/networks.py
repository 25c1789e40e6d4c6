"""Weights cross the bus once: whoever evaluates or routes a request remembers them."""

from cachetools import LRUCache

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_proto.messages import Question

# Enough for over a thousand vehicles with enrolments of their own.
BYTES_IN_MEMORY = 80 << 20
_BYTES_AROUND_THE_WEIGHTS = 2048


def _size(network: Network) -> int:
    return network.hidden.weights.nbytes + network.output_weights.nbytes + _BYTES_AROUND_THE_WEIGHTS


class Networks(LRUCache[str, Network]):
    def __init__(self) -> None:
        super().__init__(BYTES_IN_MEMORY, _size)

    def of(self, question: Question) -> Network | None:
        """The network that a question names; None if its weights must be asked for."""
        if question.weights is not None:
            self[question.network] = question.weights
        network = self.get(question.network)
        if network is not None and question.inputs.shape[1] != len(network.hidden.weights):
            raise CoreError(f"network {network.id} takes {len(network.hidden.weights)} inputs")
        return network
