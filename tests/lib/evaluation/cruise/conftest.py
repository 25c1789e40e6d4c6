import numpy as np
import pytest

from driveprint.evaluation.cruise.baselines import Idm


@pytest.fixture(scope="session")
def platoon():
    """The text of a run in OpenACC's format: a leader, a close follower and a distant one."""
    speeds, gaps = np.full(3, 15.0), np.array([17.0, 40.0])
    close_and_distant = Idm(time_gap_s=np.array([1.0, 2.4]))
    lines = ["Date,1,2,2020", "Vehicle_order,A,B,C,", "Number_of_vehicles,3", "ACC,0"]
    lines += ["Distance_setting,", "Time,Speed1,E1,Speed2,E2,Speed3,E3,IVS1,IVS2"]
    for tick in range(1500):
        speeds[1:] += close_and_distant.law(gaps, speeds[1:], speeds[:-1]) / 10
        speeds[0] = 15 + 3 * np.sin(tick / 60)
        gaps -= np.diff(speeds) / 10
        cells = [f"{speed:.3f},0" for speed in speeds] + [f"{gap:.3f}" for gap in gaps]
        lines.append(f"{100 + tick / 10:.1f},{','.join(cells)}")
    return "\n".join(lines) + "\n"
