"""Generated cases as a list, so that one Spark job can check them all."""

from hypothesis import Phase, given, settings


def examples(strategy, count=150):
    found = []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found
