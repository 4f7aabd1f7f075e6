import socket
from urllib.parse import urlsplit

import psutil
import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.operations.runs.context import open_run
from imgsearch.services import processes, programs, solr
from tests.search.indexed import ensure_index


def test_a_homes_solr_stays_on_loopback_and_keeps_its_index_on_another_port(tmp_path):
    settings = Settings(home=tmp_path / "a home, é", solr_url=None, solr_memory="512m")
    try:
        first = Solr(solr.solr_url(settings))
        first.add(ensure_index(first, settings), [{"imgDigest": "a"}])
        first.commit("images")
        listening = [
            each
            for each in processes.running(settings.home, "solr").net_connections()
            if each.status == psutil.CONN_LISTEN
        ]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
        with pytest.raises(UserError, match=r"This home's Solr died.*running again"), open_run(settings) as run:
            assert run.solr().count("images") == 1
            assert processes.stop(settings.home, "solr")
            run.solr().count("images")
        with socket.create_server(("127.0.0.1", urlsplit(first.url).port)):
            second = Solr(solr.solr_url(settings))
        assert second.url != first.url
        assert second.count("images") == 1
    finally:
        processes.stop(settings.home, "solr")


def test_a_wrong_java_is_named(tmp_path):
    with pytest.raises(UserError, match=r"java_home .* does not exist"):
        programs.java_home(Settings(java_home=tmp_path))
