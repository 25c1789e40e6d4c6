"""One row through the paper's 496 trees, and a short block of rows."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from timing import Comparison, seconds

from driveprint.learning.forest_growing import flatten, paper_forest

TREES, FEATURES, CLASSES = 496, 7, 3
TRAINING_ROWS = 5300
"""As many as one driver has in UAH-DriveSet."""


def measure() -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    rows = random.normal(size=(TRAINING_ROWS + 1000, FEATURES)).astype(np.float32)
    # Noisy labels make the trees as deep as those grown on single seconds of driving.
    merits = np.sin(2 * rows[:, :CLASSES]) + rows[:, CLASSES:-1] * rows[:, -1:]
    labels = (merits + random.normal(0, 0.5, merits.shape)).argmax(axis=1)
    fitted = paper_forest(FEATURES, TREES).fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    forest, unseen = flatten(fitted, CLASSES), rows[TRAINING_ROWS:]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    converted = to_onnx(fitted, unseen[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options)
    np.testing.assert_allclose(forest.votes(unseen) / TREES, fitted.predict_proba(unseen))

    for size, work in ((1, "one row"), (100, "100 rows")):
        # The same row again and again would find its paths in the processor's cache.
        blocks = cycle(np.split(unseen, len(unseen) // size))
        ours = seconds(lambda blocks=blocks: forest.votes(next(blocks)))
        peers = {
            "scikit-learn": lambda blocks=blocks: fitted.predict_proba(next(blocks)),
            "onnxruntime": lambda blocks=blocks: session.run(None, {"X": next(blocks)}),
        }
        for name, peer in peers.items():
            yield Comparison(f"Forest of {TREES} trees, {work}", ours, name, seconds(peer))
