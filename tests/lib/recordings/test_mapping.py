import pytest

TABLE = "tick,left,right,Throttle\n0,10,20,1\n100,255,20,1\n200,30,50,1\n"


def test_a_mapping_reads_columns_that_no_header_explains(read):
    recording = read(
        TABLE,
        """
        time = { source = "tick", unit = "ms" }
        speed = { mean = ["left", "right"], unit = "km/h", missing = [255], scale = 2, offset = 6 }
        brake = { source = "RIGHT", above = 20 }
        throttle = false
        """,
    )
    assert recording.duration_s == 0.2
    assert recording.samples.keys() == {"speed", "brake"}
    assert recording.samples["brake"].values.tolist() == [0, 0, 1]
    speeds = recording.samples["speed"].values.tolist()
    assert speeds == pytest.approx([10, float("nan"), 86 / 3.6], nan_ok=True)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("speed = ", "TOML"),
        ("# nothing", "empty"),
        ('sped = "left"', "did you mean speed?"),
        ('speed = { source = "left", units = "mph" }', "`units`"),
        ('speed = { source = "left", unit = "kg" }', "use one of km/h"),
        ('speed = { source = "left", sum = ["right"] }', "exactly one"),
        ('speed = "middle"', "no column 'middle'"),
        ('time = ""', "no column ''"),
        ('speed = { mean = ["left", ""], unit = "km/h" }', "no column ''"),
        ('only = { source = "", value = 1 }', "no column ''"),
        ('dropout = { source = "", value = 1 }', "no column ''"),
    ],
)
def test_a_faulty_mapping_is_refused_with_the_cause(refusal, mapping, cause):
    assert cause in refusal(TABLE, mapping)
