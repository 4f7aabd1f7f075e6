from imgsearch.enricher.turns import Turns


def test_a_request_that_was_overtaken_leaves_the_later_ones_documents_alone():
    turns = Turns(1)
    with turns.request() as earlier:
        with turns.request() as later, later(("solr", "a"), ["one"]) as outdated:
            assert not outdated
        with earlier(("solr", "a"), ["one", "two"]) as outdated, earlier(("solr", "b"), ["one"]) as elsewhere:
            assert (outdated, elsewhere) == ({"one"}, set())
