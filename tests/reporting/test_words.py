from flowtell.reporting.words import percent


def test_one_error_in_thousands_is_not_shown_as_none():
    assert list(map(percent, [3023 / 3024, 1, 0.8761, float("nan")])) == [
        "99.9%",
        "100.0%",
        "87.6%",
        "",
    ]
