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


def main(folder: Path, drivers: int, hop_s: int) -> None:
    trips = {path: windows(path, hop_s) for path in sorted(folder.glob("*.csv"))}
    every = np.concatenate(list(trips.values()))
    mean, spread = (of(every, axis=(0, 2), keepdims=True) for of in (np.mean, np.std))
    rocket = MiniRocket(5000, random_state=0).fit((every[:: 128 // hop_s] - mean) / spread)
    means = scale([rocket.transform((own - mean) / spread).mean(axis=0) for own in trips.values()])
    groups = KMeans(drivers, random_state=0).fit_predict(means)
    for path, group in zip(trips, groups, strict=True):
        print(path, group)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
