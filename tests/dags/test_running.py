"""One Airflow, started by `imgsearch up`. Each fixture takes it one stage further, so the tests keep this order."""

import json
import os
import re
import shutil
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from imgsearch.operations.runs.register import register
from imgsearch.services import airflow_api, airflow_setup, processes
from imgsearch.steps.flow import STEPS
from imgsearch.store.ledger.report import collection_report
from tests import warcs
from tests.dags.listeners import listening
from tests.dags.runs import Run, processes_of, succeeds, wait_for
from tests.dags.writers import writes_during_heartbeats
from tests.nsfw_weights import nsfw_model_dir

DAG = "imgsearch_crawl"
BROKEN = "<b>cut.warc.gz"


@pytest.fixture(scope="module")
def arrivals(tmp_path_factory):
    return tmp_path_factory.mktemp("arrivals")


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("told")) as made:
        yield made


@pytest.fixture(scope="module")
def home(module_home, arrivals, told):
    home = module_home(model_dir=nsfw_model_dir(), spark_master="local[2]", **told.settings)
    register(home.settings, home.store, "crawl", [str(arrivals)], "yearly")
    yield home
    home.command("down")


@pytest.fixture(scope="module")
def addresses(home):
    paths = [Path(__file__).with_name("rights"), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = home.command(
        "up",
        AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL="15",
        AIRFLOW__CORE__AUTH_MANAGER="guarded.SimpleAuthManager",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="admin:admin,guest:user",
        PYTHONPATH=os.pathsep.join(map(str, paths)),
    )
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^(\w+) +(http\S+)", done.stdout, re.M))


@pytest.fixture(scope="module")
def airflow(home, addresses):
    return airflow_api.connect(home.settings)


@pytest.fixture(scope="module")
def idle_run(airflow):
    return Run(airflow, DAG, "scheduled")


@pytest.fixture(scope="module")
def daily_run(airflow):
    return Run(airflow, "imgsearch-daily", "scheduled")


@pytest.fixture(scope="module")
def ingested(module_home, arrivals, idle_run, daily_run):
    """The files arrive, and another home ingests them without Airflow."""
    for year in (2009, 2012):
        date, image = f"{year}-06-01T12:00:00Z", f"http://example.pt/{year}.png"
        page = warcs.page(f"http://example.pt/{year}", f'<img src="{image}" alt="Eleições de {year}">', date)
        warcs.write_warc(arrivals / f"{year}.warc.gz", page, warcs.response(image, warcs.picture(year), date=date))
    other = module_home(model_dir=nsfw_model_dir())
    other.ingest("crawl", arrivals)
    return other


@pytest.fixture(scope="module")
def triggered_run(airflow, ingested):
    return Run(airflow, DAG, airflow.trigger("crawl", {"skip_classification": True}))


@pytest.fixture(scope="module")
def broken_run(home, airflow, triggered_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    (folder / BROKEN).write_bytes(b"no archive")
    register(home.settings, home.store, "broken", [str(folder)], "yearly")
    return Run(airflow, "imgsearch_broken", "scheduled")


def test_up_prints_addresses_that_answer_and_listens_only_on_loopback(home, addresses):
    assert list(addresses) == ["Search", "Airflow", "Solr"]
    assert all(httpx.get(address, follow_redirects=True, timeout=60).is_success for address in addresses.values())
    listening = {(each.pid, each.laddr.ip) for each in psutil.net_connections() if each.status == "LISTEN"}
    ours = {process.pid for process in processes_of(home)}
    assert {address for pid, address in listening if pid in ours} == {"127.0.0.1"}


def test_a_second_up_starts_nothing(home, addresses):
    again = succeeds(home, "up")
    assert "Starting" not in again.stderr
    assert addresses["Airflow"] in again.stdout
    assert airflow_setup.password(home.settings) not in again.stdout


def test_a_scheduled_run_with_nothing_new_ends_after_discover(idle_run):
    assert idle_run.state == "success"
    assert idle_run.tasks_in("skipped") == {*STEPS[1:], "index_texts", "report"}
    assert [name for name, task in idle_run.tasks.items() if task["try_number"]] == ["discover"]


def test_the_daily_run_cleans_and_has_nothing_to_merge(daily_run):
    assert daily_run.state == "success"
    assert daily_run.tasks_in("success") == {"clean"}


def test_the_backlogs_run_has_nothing_to_do(airflow):
    assert Run(airflow, "imgsearch-backlog", "scheduled").tasks_in("skipped") == {"classify", "ocr"}


def test_a_run_triggered_through_the_api_gives_the_export_of_ingest(home, triggered_run, ingested):
    assert triggered_run.state == "success"
    assert triggered_run.tasks_in("skipped") == {"classify", "index_texts", "keys", "ocr"}
    assert home.export() == ingested.export()
    assert triggered_run.xcom("discover") == {"new": 2}
    assert triggered_run.xcom("extract") == {"done": 2, "records": 4}
    assert triggered_run.xcom("report")["images"] == len(home.export()) == 2


def test_backfill_goes_through_airflow(home, triggered_run, ingested):
    done = succeeds(home, "backfill", "--all", "--step", "classify")
    assert "Handed to Airflow" in done.stderr and "crawl: success" in done.stderr
    ingested.run("classify", "index")
    assert home.export() == ingested.export()
    assert all("porn" in document for document in home.export())


def test_airflows_own_backfill_works_on_a_scheduled_collection(home, airflow, triggered_run):
    before = home.export()
    dates = ["--from-date", "2019-06-01", "--to-date", "2020-06-01"]
    succeeds(home, "airflow", "backfill", "create", "--dag-id", DAG, *dates)
    run = Run(airflow, DAG, "backfill")
    assert run.state == "success" and "discover" in run.tasks_in("success")
    assert home.export() == before


def test_a_wrong_form_fails_without_retries_and_says_why(home, airflow, triggered_run):
    run = Run(airflow, DAG, airflow.trigger("crawl", {"crawled_to": "31/12/2004"}))
    assert (run.state, run.tasks["discover"]["try_number"]) == ("failed", 1)
    assert run.tasks_in("success") == set()
    (problem,) = collection_report(home.store.ledger, "crawl")["problems"]
    assert "31/12/2004" in problem and "\\d" not in problem


def test_writes_from_the_ui_and_heartbeats_do_not_lock_each_other_out(home, airflow, daily_run):
    token = token_of(home, airflow, "admin")
    assert writes_during_heartbeats(home.settings, airflow.url, token, "imgsearch-daily") == [{204: 30}, {200: 30}]


def test_a_scheduled_run_picks_up_a_file_and_ends_red_when_it_fails(broken_run):
    assert broken_run.state == "failed"
    assert broken_run.tasks_in("failed") == {"report"}
    assert broken_run.xcom("extract")["failed"] == 1
    assert [file["url"].rpartition("/")[2] for file in broken_run.xcom("report")["failed_files"]] == [BROKEN]


def test_the_failed_run_tells_a_webhook_and_a_mailbox(broken_run, told):
    def mailed():
        return [mail.rcpt_tos for mail in told.mailed if b"imgsearch_broken" in mail.content]

    wait_for(mailed, 90)
    assert mailed() == [["keeper@archive.example"]]
    (posted,) = [each for each in told.posted if each["dag"] == "imgsearch_broken"]
    assert f"the run {posted['run']} of imgsearch_broken failed" in posted["text"]


@pytest.mark.parametrize("page", ["", "crawl"])
def test_the_page_needs_the_login(airflow, page):
    reply = httpx.get(f"{airflow.url}/imgsearch/{page}", timeout=60)
    assert reply.status_code == 401
    assert "crawl" not in reply.text


def token_of(home, airflow, user):
    login = {"username": user, "password": json.loads(airflow_setup.passwords(home.settings).read_text())[user]}
    return httpx.post(f"{airflow.url}/auth/token", json=login, timeout=60).json()["access_token"]


def test_a_user_without_rights_to_a_dag_neither_sees_nor_retries_its_collection(home, airflow, broken_run):
    headers = {"Authorization": f"Bearer {token_of(home, airflow, 'guest')}"}
    with httpx.Client(base_url=airflow.url, headers=headers, timeout=60) as guest:
        overview = guest.get("/imgsearch/").text
        assert "crawl" in overview and "broken" not in overview
        assert [guest.get(f"/imgsearch/{name}").status_code for name in ("crawl", "broken")] == [200, 404]
        assert guest.post("/api/v2/dags/imgsearch_broken/dagRuns", json={"logical_date": None}).status_code == 403


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
def test_the_page_shows_what_is_wrong_and_retries_once_on_a_paused_dag(home, airflow, broken_run, arrivals):
    away = arrivals.rename(arrivals.with_name("unmounted"))
    home.run("discover", collection="crawl")
    away.rename(arrivals)
    airflow.call("PATCH", "dags/imgsearch_broken?update_mask=is_paused", {"is_paused": True})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 320, "height": 700})
        page.context.add_cookies([{"name": "_token", "value": token_of(home, airflow, "admin"), "url": airflow.url}])
        page.add_init_script("localStorage.setItem('theme', 'dark')")
        page.goto(f"{airflow.url}/imgsearch")
        row = page.locator("tr").filter(has_text="crawl")
        expect(row).to_contain_text(re.compile(f"2 done.*{arrivals} does not exist", re.S))
        expect(row.locator(".bar.troubled")).to_be_visible()
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        expect(row.get_by_role("button")).to_have_text(["Run now"])
        expect(row.get_by_role("link", name="Open the DAG")).to_have_js_property("href", f"{airflow.url}/dags/{DAG}")
        page.get_by_role("link", name="broken", exact=True).click()
        expect(page.get_by_text(BROKEN).first).to_be_visible(timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.get_by_role("button", name="Retry failed files").click()
        expect(page.get_by_role("status")).to_have_text("The DAG is paused, and a run waits for it.", timeout=60_000)
        expect(page.get_by_role("button")).to_have_text(["Resume"])
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("status")).to_contain_text("A run is", timeout=60_000)
    runs = airflow.call("GET", "dags/imgsearch_broken/dagRuns?run_type=manual")["dag_runs"]
    assert [run["conf"] for run in runs] == [{"only_failed_files": True}]


def test_the_desk_is_for_curators_and_a_block_there_starts_the_daily_dag(home, airflow, triggered_run):
    digest = min(home.documents())

    def answers(user):
        headers = {"X-Curators-Desk": "1"}
        if user:
            headers["Authorization"] = f"Bearer {token_of(home, airflow, user)}"
        with httpx.Client(base_url=f"{airflow.url}/imgsearch-desk/", headers=headers, timeout=60) as desk:
            block = desk.post("requests", json={"target": digest, "reason": "asked"})
            paths = ("", "requests", f"images/{digest}/thumbnail")
            return {block.status_code, *(desk.get(path).status_code for path in paths)}

    assert (answers(None), answers("guest")) == ({401}, {403})
    assert digest in home.documents()
    assert answers("admin") == {200}
    assert digest not in home.documents()
    runs = airflow.call("GET", "dags/imgsearch-daily/dagRuns?run_type=manual")["dag_runs"]
    assert [run["triggering_user_name"] for run in runs] == ["admin"]


def test_down_leaves_nothing_even_of_a_task_whose_scheduler_was_killed(home, airflow, triggered_run):
    def spark():
        return any("SparkSubmit" in " ".join(process.info["cmdline"] or ()) for process in processes_of(home))

    if not spark():
        airflow.trigger("crawl", {"start_from": "merge"})
        wait_for(spark)
    processes.running(home.settings.home, "airflow-scheduler").kill()
    assert "airflow-api-server" in succeeds(home, "down").stderr
    assert processes_of(home) == []
    assert airflow_api.connect(home.settings) is None
    assert home.solr.aliases(), "a Solr that this home did not start goes on"
