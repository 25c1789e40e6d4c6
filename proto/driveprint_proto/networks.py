"""Weights cross the bus once: whoever evaluates or routes a request remembers them."""

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint.recent import Recent
from driveprint_proto.messages import Infer

NETWORKS_IN_MEMORY = 1024


class Networks(Recent[Network]):
    def __init__(self) -> None:
        super().__init__(NETWORKS_IN_MEMORY)

    def of(self, request: Infer) -> Network | None:
        """The network that a request names; None if its weights must be asked for."""
        if request.weights is not None:
            self.put(request.network, request.weights)
        network = self.get(request.network)
        if network is not None and request.inputs.shape[1] != len(network.hidden.weights):
            raise CoreError(f"network {network.id} takes {len(network.hidden.weights)} inputs")
        return network
