"""Groups a folder of tables with aeon's MiniRocket and k-means, and prints each file's group.

Usage: minirocket_grouping_peer.py FOLDER DRIVERS HOP_S. A trip is the mean of its 128 s windows.
Unlike `discover`, it is told the number of drivers and the columns, and looks for no copies.
"""

import sys
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from minirocket_peer import windows
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

TRIPS_AT_ONCE = 50
"""Enough to keep every core busy, while their features fit in memory."""


def main(folder: Path, drivers: int, hop_s: int) -> None:
    trips = {path: windows(path, hop_s) for path in sorted(folder.glob("*.csv"))}
    every = np.concatenate(list(trips.values()))
    mean, spread = (of(every, axis=(0, 2), keepdims=True) for of in (np.mean, np.std))
    rocket = MiniRocket(5000, n_jobs=-1, random_state=0)
    rocket.fit((every[:: 128 // hop_s] - mean) / spread)
    means, listed = [], list(trips.values())
    for start in range(0, len(listed), TRIPS_AT_ONCE):
        batch = listed[start : start + TRIPS_AT_ONCE]
        features = rocket.transform((np.concatenate(batch) - mean) / spread)
        ends = np.cumsum([len(own) for own in batch])
        means += [own.mean(axis=0) for own in np.split(features, ends[:-1])]
    groups = KMeans(drivers, random_state=0).fit_predict(scale(means))
    for path, group in zip(trips, groups, strict=True):
        print(path, group)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
