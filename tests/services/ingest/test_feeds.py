from driveprint_ingest.feeds import Playback


def test_enrolling_from_a_table_of_several_drivers_plays_only_the_named_ones_trips(tmp_path):
    table = tmp_path / "all.csv"
    rows = (
        f"{t},{40 + t % 7},{t % 9},{who}\n"
        for who, s in (("A", 200), ("B", 300))
        for t in range(1, s)
    )
    table.write_text("Time(s),Vehicle_speed,Accelerator_Pedal_value,Class\n" + "".join(rows))
    assert len(Playback([str(table)]).recorded_feeds()) == 2
    (feed,) = Playback([str(table)], enroll="B").recorded_feeds()
    assert (feed.info.driver, round(feed.duration_s)) == ("B", 298)
