"""Weights cross the bus once: whoever evaluates or routes a request remembers them."""

from cachetools import LRUCache

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_proto.messages import Question

# Enough for ten thousand vehicles with enrolments of their own. They take far less than this,
# since a hidden layer is counted for each network that shares it.
BYTES_IN_MEMORY = 640 << 20
# Adapting within a drive makes a new small network every few seconds. These get a cache of their
# own, so that they never push out the large ones, which last and are slow to send again.
SMALL_NETWORK_BYTES, SMALL_NETWORKS_IN_MEMORY = 4096, 4096
_BYTES_AROUND_THE_WEIGHTS = 2048
_IDS_REMEMBERED = 32_768


def _weight_bytes(network: Network) -> int:
    return network.hidden.weights.nbytes + network.output_weights.nbytes


class Networks:
    """The networks whose weights have come with a question."""

    def __init__(self) -> None:
        self._small = LRUCache[str, Network](SMALL_NETWORKS_IN_MEMORY)
        self._large = LRUCache[str, Network](
            BYTES_IN_MEMORY, lambda network: _weight_bytes(network) + _BYTES_AROUND_THE_WEIGHTS
        )

    def of(self, question: Question) -> Network | None:
        """The network that a question names; None if its weights must be asked for."""
        if (network := question.weights) is None:
            network = self._small.get(question.network) or self._large.get(question.network)
        else:
            is_small = _weight_bytes(network) <= SMALL_NETWORK_BYTES
            (self._small if is_small else self._large)[question.network] = network
        if network is not None and question.inputs.shape[1] != len(network.hidden.weights):
            raise CoreError(f"network {network.id} takes {len(network.hidden.weights)} inputs")
        return network

    def clear(self) -> None:
        self._small.clear()
        self._large.clear()


class SentNetworks(LRUCache[str, bool]):
    """The networks that a peer was sent. Sending new weights at once saves a round trip."""

    def __init__(self) -> None:
        super().__init__(_IDS_REMEMBERED)

    def is_new(self, network: Network) -> bool:
        """True the first time that it is asked about a network."""
        if self.get(network.id):
            return False
        self[network.id] = True
        return True
