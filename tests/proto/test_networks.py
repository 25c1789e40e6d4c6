import numpy as np

from driveprint.learning.network import HiddenLayer, Network
from driveprint_proto import networks
from driveprint_proto.messages import Question

ROW = np.zeros((1, 2), np.int16)


def network(neurons, weight):
    hidden = HiddenLayer(np.ones((2, neurons), np.int16), np.zeros(neurons, np.int32), shift=0)
    return Network(hidden, np.full((neurons, 1), weight, np.int32))


def test_networks_that_adapt_within_a_drive_never_push_out_a_lasting_one(monkeypatch):
    monkeypatch.setattr(networks, "BYTES_IN_MEMORY", 20_000)
    monkeypatch.setattr(networks, "SMALL_NETWORKS_IN_MEMORY", 4)
    cache, lasting = networks.Networks(), network(1024, 1)
    adapted = [network(16, weight) for weight in range(100)]
    for each in (lasting, *adapted):
        cache.of(Question(each.id, ROW, each))
    assert cache.of(Question(lasting.id, ROW)) is lasting
    assert cache.of(Question(adapted[0].id, ROW)) is None
    cache.clear()
    assert not any(cache.of(Question(each.id, ROW)) for each in (lasting, *adapted))


def test_equal_hidden_layers_are_held_once_and_each_network_keeps_its_outputs():
    cache, sent = networks.Networks(), [network(1024, 1), network(1024, 2), network(512, 2)]
    first, second, other = held = [cache.of(Question(each.id, ROW, each)) for each in sent]
    assert first.hidden is second.hidden is not other.hidden
    assert [each.id for each in held] == [each.id for each in sent]
