"""Generated cases as a list, so that one Spark job can check them all."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st


def examples(strategy, count=150):
    found = []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


# Around a turn of the year, where arithmetic on digits goes wrong.
TIMES = st.sampled_from(
    [20091231235958, 20091231235959, 20100101000000, 20100101000001, 20100101000003, 20150101000000]
)
