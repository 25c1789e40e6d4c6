"""Answers inference requests with one core, whichever back end it is."""

import argparse
import sys
import time

from prometheus_client import Counter

from driveprint.errors import CoreError
from driveprint.learning.network import Core
from driveprint_hdl.backends import load_backend
from driveprint_proto.messages import Forget, Infer, Inference, Question
from driveprint_proto.networks import Networks
from driveprint_proto.service import Service, service_options

INFERENCES = Counter("driveprint_core_inferences", "Rows of inputs evaluated.")
CYCLES = Counter("driveprint_core_cycles", "Clock cycles of the simulated core.")
BUSY = Counter("driveprint_core_busy_seconds", "Time spent loading weights and evaluating.")


def parse_options(argv: list[str]) -> argparse.Namespace:
    parser = service_options("accelerator")
    parser.add_argument("--backend", required=True, help="rtl, model, board:DEVICE or a plug-in")
    return parser.parse_args(argv)


def serve(core: Core, argv: list[str]) -> None:
    options, networks = parse_options(argv), Networks()
    backend = load_backend(options.backend)

    def evaluate(question: Question) -> Inference:
        try:
            if question.weights is not None:
                backend.check(question.weights)
            network = networks.of(question)
            return Inference(None if network is None else core.infer(network, question.inputs))
        except CoreError as error:
            return Inference(error=str(error))
        except OSError as error:
            # The device is gone. Its work goes to another core, and a restart opens it again.
            sys.exit(f"accelerator: {error}")

    def infer(request: Infer) -> list[Inference]:
        started, cycles = time.perf_counter(), core.cycles
        answers = [evaluate(question) for question in request.questions]
        BUSY.inc(busy_s := time.perf_counter() - started)
        CYCLES.inc(core.cycles - cycles)
        INFERENCES.inc(rows := sum(len(a.outputs) for a in answers if a.outputs is not None))
        service.details["inferences"] += rows
        service.details["cycles"] = core.cycles
        service.details["busy_s"] += busy_s
        return answers

    def forget(_: Forget) -> None:
        networks.clear()
        core.clear()

    # A board's memories outlast this process, and somebody may be forgotten while it is down.
    core.clear()
    with Service(options, patience_s=30) as service:
        service.details.update(backend=options.backend, inferences=0, cycles=0, busy_s=0.0)
        service.answer(Infer, infer)
        service.on(Forget, forget)
        service.run()
    core.clear()
