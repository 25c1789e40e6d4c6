"""The figures in Yi, Su, Liu, Quddus and Chen, "A Machine Learning Based Personalized System for
Driving State Recognition". Accuracies are in percent. Table 4's are in `classifiers`.
"""

SIMILARITY = {"D1": 0.9783, "D2": 0.9787, "D3": 0.9698, "D4": 0.9822, "D5": 0.9867}
BASELINE_SIMILARITY = 0.9992
TREES, LEAF_SIZE = 496, 1

ALL = "All"
DRIVERS = (*SIMILARITY, ALL)
"""Whom each of the following accuracies is for."""
ACCURACY = {
    "generic": (86.9, 78.3, 82.0, 70.9, 87.4, 81.3),
    "road_aware": (88.9, 80.8, 84.2, 76.7, 88.6, 83.6),
    "personal": (96.0, 87.2, 90.3, 79.9, 95.2, 89.5),
    "personal_by_road": (97.4, 89.5, 92.0, 83.8, 96.4, 91.6),
}
ACCURACY_BY_ROAD = {
    ("road_aware", "motorway"): (89.4, 82.1, 88.7, 77.5, 93.8, 86.2),
    ("road_aware", "secondary"): (88.4, 79.4, 79.5, 75.9, 82.7, 80.9),
    ("personal_by_road", "motorway"): (98.0, 92.5, 96.0, 84.6, 98.0, 93.6),
    ("personal_by_road", "secondary"): (96.7, 86.3, 88.0, 82.9, 94.7, 89.4),
}
DROWSY_MISSED = {"generic": 20.4, "road_aware": 17.3, "personal": 12.7, "personal_by_road": 10.3}
DROWSY_FALSE = {"generic": 18.3, "road_aware": 16.4, "personal": 10.4, "personal_by_road": 8.8}
