from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.enricher.dates import DateRule

USUAL = ["dd MMMM yyyy", "dd-MM-yyyy", "yyyy-MM-dd HH:mm"]


@pytest.mark.parametrize(
    "value",
    [
        "3 maart 2010",
        "03 Maart 2010",
        " 3\xa0MAART  2010 ",
        "3 mrt. 2010",
        "3 mrt 2010",
        "3-3-2010",
        "2010-03-03 00:00",
    ],
)
def test_dutch_dates_become_epoch_seconds(value):
    assert DateRule(USUAL, locale="nl").convert(value) == "1267574400"


@pytest.mark.parametrize("value", ["31-02-2010", "3 March 2010", "03-03-10", "3 maart 2010 of later", "morgen", ""])
def test_what_fits_no_pattern_is_not_guessed(value):
    assert DateRule(USUAL, locale="nl").convert(value) is None


@pytest.mark.parametrize(
    ("pattern", "locale", "value", "expected"),
    [
        ("EEE, dd MMM yyyy HH:mm:ss z", "en", "Wed, 03 Mar 2010 14:05:09 CET", "2010-03-03T13:05:09Z"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "en", "2010-03-03T14:05:09.250-05:30", "2010-03-03T19:35:09Z"),
        ("yyyyMMddHHmmss", "en", "20100303140509", "2010-03-03T14:05:09Z"),
        ("MMMM d, yy h 'o''clock' a", "en", "Sept. 3, 98 12 o'clock AM", "1998-09-03T00:00:00Z"),
        ("d 'de' MMMM 'de' yyyy", "pt", "3 de Março de 2010", "2010-03-03T00:00:00Z"),
        ("d MMMM yyyy", "ru", "3 марта 2010", "2010-03-03T00:00:00Z"),
        ("yyyy年M月d日", "ja", "2010年3月3日", "2010-03-03T00:00:00Z"),
        ("yyyy-DDD", "en", "2010-062", "2010-03-03T00:00:00Z"),
        ("EPOCH", "en", "-86400", "1969-12-31T00:00:00Z"),
    ],
)
def test_pattern_letters(pattern, locale, value, expected):
    assert DateRule([pattern], "yyyy-MM-dd'T'HH:mm:ssX", locale).convert(value) == expected


def test_the_first_pattern_that_fits_wins():
    assert DateRule(["dd/MM/yyyy", "MM/dd/yyyy"], "yyyy-MM-dd").convert("01/02/2024") == "2024-02-01"
    assert DateRule(["dd/MM/yyyy", "MM/dd/yyyy"], "yyyy-MM-dd").convert("01/22/2024") == "2024-01-22"


def test_a_zone_and_a_locale_apply_to_both_sides():
    amsterdam = ZoneInfo("Europe/Amsterdam")
    assert DateRule(USUAL, locale="nl", zone=amsterdam).convert("3 maart 2010") == "1267570800"
    assert DateRule(["EPOCH"], "EEEE d MMMM HH:mm Z", "nl", amsterdam).convert("1267574400") == (
        "woensdag 3 maart 01:00 +0100"
    )


@given(
    st.datetimes(datetime(1000, 1, 1), datetime(9000, 1, 1)),
    st.sampled_from(["EEEE d MMMM yyyy HH:mm:ss", "yyyyMMddkkmmss", "EEE d MMM yyyy G h:mm:ss a Z"]),
    st.sampled_from(["nl", "en", "de", "fr", "es", "pt", "pl", "fi", "ja"]),
)
def test_what_is_written_reads_back(moment, pattern, locale):
    seconds = str(int(moment.replace(microsecond=0, tzinfo=UTC).timestamp()))
    assert (
        DateRule([pattern], "EPOCH", locale).convert(DateRule(["EPOCH"], pattern, locale).convert(seconds)) == seconds
    )
