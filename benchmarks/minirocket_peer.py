"""Learns each KIA driver from trips 1 and 2 and names the driver of trip 3, with aeon's MiniRocket.

Usage: minirocket_peer.py FOLDER. The windows are those of the baseline in `evaluate identity`.
"""

import sys
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SPEED_THROTTLE_BRAKE_ACCELERATION_RPM = (1, 3, 4, 5, 6)


def windows(path: Path, hop_s: int) -> NDArray[np.float32]:
    columns = SPEED_THROTTLE_BRAKE_ACCELERATION_RPM
    rows = np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=columns)
    return sliding_window_view(rows, 128, axis=0)[::hop_s]


def main(folder: Path) -> None:
    taught = {path: windows(path, 16) for path in sorted(folder.glob("*/trip[12].csv"))}
    training = np.concatenate(list(taught.values()))
    drivers = np.array([path.parent.name for path, own in taught.items() for _ in own])
    mean, spread = (of(training, axis=(0, 2), keepdims=True) for of in (np.mean, np.std))
    ridge = RidgeClassifier(len(training), class_weight="balanced")
    model = make_pipeline(MiniRocket(5000, random_state=0), StandardScaler(), ridge)
    model.fit((training - mean) / spread, drivers)
    for path in sorted(folder.glob("*/trip3.csv")):
        scores = model.decision_function((windows(path, 4) - mean) / spread)
        print(path, model.classes_[scores.mean(axis=0).argmax()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
