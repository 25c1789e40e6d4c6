import msgspec
import numpy as np
import pytest

from driveprint.errors import DriveprintError
from driveprint.learning.network import HiddenLayer, Network
from driveprint_proto.messages import Forget, Infer


def network(inputs, neurons):
    chance = np.random.default_rng(0)
    weights = chance.integers(-99, 99, (inputs, neurons), np.int16)
    hidden = HiddenLayer(weights, np.zeros(neurons, np.int32), shift=4)
    return Network(hidden, chance.integers(-999, 999, (neurons, 3), np.int32))


def request(net, rows):
    inputs = np.random.default_rng(1).integers(-99, 99, (rows, len(net.hidden.weights)), np.int16)
    return Infer(network=net.id, inputs=inputs, weights=net)


@pytest.mark.parametrize("backend", ["model", "rtl"])
def test_cores_share_the_work_refuse_a_misfit_and_forget(up, drives, wait_for, backend):
    system = up(drives["short"], "--speed", "max", "--backend", backend, "--accelerators", 2)
    bus, infer = system.ended().bus(), request(network(8, 256), rows=2000)
    bus.join()
    assert np.array_equal(bus.call(infer, 120).outputs, infer.weights.evaluate(infer.inputs))
    for core in ("accelerator-1", "accelerator-2"):
        assert system.metric(core, "driveprint_core_inferences_total") > 0
    with pytest.raises(DriveprintError, match="500 inputs, the core holds"):
        bus.call(request(network(500, 4), rows=1))
    by_name = msgspec.structs.replace(infer, weights=None, inputs=infer.inputs[:1])
    assert bus.call(by_name).outputs is not None
    bus.publish(Forget())
    wait_for(lambda: bus.call(by_name).outputs is None)
