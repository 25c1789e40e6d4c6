from driveprint.recent import Recent


def test_the_values_used_longest_ago_make_room():
    words = Recent(6, len)
    for key, word in (("a", "oo"), ("b", "oooo"), ("b", "oo"), ("c", "oo")):
        words.put(key, word)
    assert words.get("a")
    words.put("d", "ooo")
    assert [key for key in "abcd" if words.get(key)] == ["a", "d"]
