"""Weights cross the bus once: whoever evaluates or routes a request remembers them."""

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint.recent import Recent
from driveprint_proto.messages import Question

# A vehicle with enrolments of its own has three in use.
NETWORKS_IN_MEMORY = 4096


class Networks(Recent[Network]):
    def __init__(self) -> None:
        super().__init__(NETWORKS_IN_MEMORY)

    def of(self, question: Question) -> Network | None:
        """The network that a question names; None if its weights must be asked for."""
        if question.weights is not None:
            self.put(question.network, question.weights)
        network = self.get(question.network)
        if network is not None and question.inputs.shape[1] != len(network.hidden.weights):
            raise CoreError(f"network {network.id} takes {len(network.hidden.weights)} inputs")
        return network
