import numpy as np
import pytest

T = np.arange(1000)
TRUE = (15 + 10 * np.sin(T / 20)).round(1)


def speeds(read, own, gps):
    rows = "".join(f"{t},{a},{b},{a * 100}\n" for t, a, b in zip(T, own, gps, strict=True))
    return read("t,speed (m/s),gps speed (m/s),rpm\n" + rows.replace("nan", ""))


@pytest.mark.parametrize("stuck_at", [3, np.nan])
def test_gps_stands_in_while_the_cars_speed_is_frozen_or_absent(read, stuck_at):
    recording = speeds(read, np.where((T >= 500) & (T < 600), stuck_at, TRUE + 1), TRUE)
    speed = recording.samples["speed"]
    offsets = dict(
        zip(speed.times_us // 10**6, speed.values - TRUE[speed.times_us // 10**6], strict=True)
    )
    assert [round(offsets[second]) for second in (499, 540, 599, 600)] == [1, 0, 0, 1]
    assert "comes from GPS there" in recording.warnings[0]


def test_an_adapter_that_is_lost_for_long_leaves_gps_and_no_engine(read):
    recording = speeds(read, np.where(T >= 400, 3, TRUE + 1), TRUE)
    assert recording.origins["speed"].source == "gps speed (m/s)"
    np.testing.assert_allclose(recording.samples["speed"].values, TRUE, atol=1e-5)
    assert np.isnan(recording.samples["engine_speed"].values[[399, 440]]).tolist() == [False, True]


@pytest.mark.parametrize(
    "gps", [25 + np.sin(T), np.where(T > 300, 0, 25)], ids=["open road", "tunnel"]
)
def test_cruise_control_is_no_freeze(read, gps):
    recording = speeds(read, np.full(1000, 25), gps)
    assert (set(recording.samples["speed"].values), recording.warnings) == ({25}, [])


def test_gps_never_stands_in_for_a_mapped_speed(read, columns):
    own = np.where(T >= 400, 3, TRUE)
    text = columns({"t": T, "speed (m/s)": own, "gps speed (m/s)": TRUE})
    recording = read(text, 'speed = "speed (m/s)"')
    assert recording.origins["speed"].source == "speed (m/s)"
    assert np.isnan(recording.samples["speed"].values[-500:]).all()
