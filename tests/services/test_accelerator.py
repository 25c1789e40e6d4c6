import numpy as np
import pytest

from driveprint.learning.network import HiddenLayer, Network
from driveprint_proto.messages import Forget, Infer, Question

INFERENCES = "driveprint_core_inferences_total"


def network(inputs, neurons):
    chance = np.random.default_rng(0)
    weights = chance.integers(-99, 99, (inputs, neurons), np.int16)
    hidden = HiddenLayer(weights, np.zeros(neurons, np.int32), shift=4)
    return Network(hidden, chance.integers(-999, 999, (neurons, 3), np.int32))


def question(net, rows):
    inputs = np.random.default_rng(1).integers(-99, 99, (rows, len(net.hidden.weights)), np.int16)
    return Question(net.id, inputs, net)


@pytest.mark.parametrize("backend", ["model", "rtl"])
def test_cores_share_the_work_refuse_a_misfit_and_forget(up, drives, wait_for, backend):
    system = up(drives["short"], "--speed", "max", "--backend", backend, "--accelerators", 2)
    bus, asked = system.ended().bus(), question(network(8, 256), rows=2000)
    bus.join()
    misfit, answer = bus.call(Infer(questions=[question(network(500, 4), rows=1), asked]), 120)
    assert "500 inputs, the core holds" in misfit.error
    assert np.array_equal(answer.outputs, asked.weights.evaluate(asked.inputs))

    def both_have_worked():
        return all(system.metric(f"accelerator-{n}", INFERENCES) for n in (1, 2))

    # The broker may learn of a core a moment after the supervisor does.
    wait_for(both_have_worked, lambda: bus.call(Infer(questions=[asked]), 120))
    by_name = Infer(questions=[Question(asked.network, asked.inputs[:1])])
    assert bus.call(by_name)[0].outputs is not None
    bus.publish(Forget())
    wait_for(lambda: bus.call(by_name)[0].outputs is None)
