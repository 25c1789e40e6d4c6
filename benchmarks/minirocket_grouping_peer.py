"""Groups a folder of tables with aeon's MiniRocket and k-means, and prints each file's group.

Usage: minirocket_grouping_peer.py FOLDER DRIVERS. A trip is the mean of its 128 s windows, which do
not overlap. Unlike `discover`, it is told the number of drivers and which columns to read.
"""

import sys
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from minirocket_peer import windows
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale


def main(folder: Path, drivers: int) -> None:
    trips = {path: windows(path, 128) for path in sorted(folder.glob("*.csv"))}
    every = np.concatenate(list(trips.values()))
    mean, spread = (of(every, axis=(0, 2), keepdims=True) for of in (np.mean, np.std))
    features = MiniRocket(5000, random_state=0).fit_transform((every - mean) / spread)
    own = np.split(features, np.cumsum([len(trip) for trip in trips.values()])[:-1])
    means = scale([rows.mean(axis=0) for rows in own])
    groups = KMeans(drivers, random_state=0).fit_predict(means)
    for path, group in zip(trips, groups, strict=True):
        print(path, group)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
