"""The page in real Chromium, on a system started as a user starts it."""

import os
import re
import shutil
import signal
from collections import Counter

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import driveprint
from driveprint_proto.dashboard_link import read_link
from driveprint_proto.messages import MAX_UPLOAD_BYTES, Decisions, Notice, Steer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 120_000
PHONE = {"width": 360, "height": 740}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium"),
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a page, which must log no error and ask nothing of another host."""
    context, hosts, errors = browser.new_context(reduced_motion="reduce"), set(), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))

    def open_page(link):
        page = context.new_page()
        page.errors = errors
        page.goto(link)
        return page

    yield open_page
    context.close()
    assert errors == []
    assert len(hosts) == 1


@pytest.fixture
def dashboard(up, home):
    """Runs `driveprint dashboard`, and gives its link."""

    def start():
        up(command="dashboard").healthy()
        return read_link(home)

    return start


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go_to(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator(f"main#{view.lower()}")).to_be_visible()


def expect_pressed(page, name):
    expect(page.get_by_role("button", name=name, exact=True, pressed=True)).to_be_visible()


def drop(page, name, text):
    files = page.evaluate_handle(
        "([name, text]) => { const dropped = new DataTransfer();"
        "dropped.items.add(new File([text], name)); return dropped }",
        [name, text],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})


def test_the_page_tells_the_demos_story_and_steers_the_car(up, visit, wait_for):
    system = up()
    bus, captions, latest = system.bus(), [""], {}
    bus.on(Notice, lambda notice: (captions.append(notice.text), latest.clear()))
    bus.on(Decisions, lambda message: latest.update((d["app"], d) for d in message.decisions))

    def pause_when(app, key, value):
        """Holds the story still, so that however slow a browser is, it gets to see this."""
        bus.call(Steer(action="resume"))
        wait_for(lambda: latest.get(app, {}).get(key) == value, lambda: bus.poll(0.05))
        bus.call(Steer(action="pause"))

    # A trip at a time, since all the enrolments together may outlast one wait.
    while "unannounced" not in captions[-1]:
        heard = len(captions)
        wait_for(lambda heard=heard: len(captions) > heard, lambda: bus.poll(0.05))
    bus.call(Steer(action="pause"))
    page = visit(read_link(system.home))
    press(page, "20×")
    expect_pressed(page, "20×")

    pause_when("identity", "status", "known")
    driver = latest["identity"]["driver"]
    assert captions[-1].startswith(driver)
    expect(page.locator("h1")).to_have_text(f"{driver} is driving")
    expect(page.locator(".cockpit")).to_contain_text("Simulated")
    expect(page.locator("#preferred-gap")).to_contain_text(f"{driver}'s gap")
    expect(page.locator("#default-gap")).to_contain_text("Default gap")
    expect(page.locator("#identity .timeline")).to_contain_text(re.compile("Ada.*Ben.*Cleo", re.S))
    expect(page.locator("#comfort")).to_contain_text("Recirculated")
    press(page, "100×")
    expect_pressed(page, "100×")
    page.goto("about:blank")

    pause_when("state", "alert", "drowsy")
    page.goto(read_link(system.home))
    expect(page.locator(".alerts")).to_contain_text("Drowsy driving")

    pause_when("identity", "alarm", True)
    expect(page.locator("h1")).to_have_text("Alarm: a stranger is driving")

    go_to(page, "History")
    expect(page.locator("#alarms")).to_contain_text("a stranger may")
    expect(page.locator(".trips")).to_contain_text(re.compile("drowsy.*Ada ✓", re.S))
    go_to(page, "Scorecards")
    expect(page.locator(".sections h2")).to_contain_text(["Ada", "Ben", "Cleo"])
    go_to(page, "Car")

    press(page, "1×")
    for name in ("Cleo", "a stranger"):
        press(page, name)
        expect_pressed(page, name)
    page.locator(".controls").get_by_role("button", name="drowsy").click()
    expect_pressed(page, "drowsy")
    press(page, "Engage")
    expect(page.locator("#cruise")).to_contain_text("Engaged")
    press(page, "Pause")
    expect(page.locator(".trip")).to_contain_text("paused")


def test_a_driver_is_enrolled_corrected_and_forgotten(up, drives, visit, home, run):
    system = up(drives["first"], "--speed", "max").ended()
    link = re.search(r"Dashboard: (\S+)", run("status").stdout)[1]
    assert link in system.output.read_text()
    page = visit(link)
    expect(page.locator(".trip")).to_contain_text("trip ended")

    page.get_by_label("This is").fill("<script>")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("<script>")
    page.locator("#state").get_by_role("button", name="drowsy").click()
    expect(page.locator("#toast")).to_contain_text("as drowsy")

    go_to(page, "Drivers")
    expect(page.locator("#people h2")).to_have_text(["<script>"])
    page.get_by_role("link", name="1 trip").click()
    page.locator(".trips a").click()
    expect(page.locator("main#trip")).to_contain_text("1 label")
    for name in ("=1+1", "../x", "Zoë"):
        page.get_by_label("Driven by").fill(name)
        press(page, "Correct")
        expect(page.locator(".edits .pill")).to_have_text(f"{name} ✓")

    go_to(page, "Drivers")
    press(page, "Forget Zoë")
    press(page, "Cancel")
    assert [driver.name for driver in driveprint.drivers()] == ["Zoë"]
    press(page, "Forget Zoë")
    press(page, "Forget for good")
    expect(page.locator("#people")).to_contain_text("Nobody is enrolled")
    assert driveprint.drivers() == []
    go_to(page, "Car")
    assert "Zoë" not in page.locator("#view").inner_text()


def confirm_groups(page, name_of):
    """Types the name of each group's most typical trip, and returns the names that were typed."""
    go_to(page, "Inbox")
    groups, typed = page.get_by_role("form", name=re.compile("Group")), []
    expect(groups.first).to_be_visible()
    for left in reversed(range(groups.count())):
        typed.append(name_of(groups.first.locator("p a").get_attribute("href").split("trip=")[1]))
        groups.first.get_by_label("Driven by").fill(typed[-1])
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text(f"as {typed[-1]}'s")
        expect(groups).to_have_count(left)
    return typed


def test_three_names_turn_a_pool_of_real_logs_into_three_right_scorecards(
    real_data, dashboard, visit, run, tmp_path
):
    drivers, km = {}, Counter()
    (pool := tmp_path / "pool").mkdir()
    for log in (real_data / "drivers/colt").glob("*/*.csv"):
        drivers[str(shutil.copy(log, pool))] = name = log.parent.name.title()
        time_s, speed = pl.read_csv(log, columns=["time (s)", "speed (km/h)"]).drop_nulls()
        km[name] += np.trapezoid(speed, time_s) / 3600
    run("trips", "add", pool)
    names = {trip.id: drivers[trip.recording] for trip in driveprint.trips()}

    page = visit(dashboard())
    expect(page.locator("#trips .figures")).to_contain_text("trips15")
    assert sorted(confirm_groups(page, names.__getitem__)) == sorted(km)
    go_to(page, "Scorecards")
    expect(page.locator(".sections h2")).to_have_text([*sorted(km), "Vehicle “default”"])
    for name, driven_km in km.items():
        cells = page.get_by_role("row", name=name).get_by_role("cell")
        assert float(cells.nth(1).inner_text().split()[0]) == pytest.approx(driven_km, rel=0.01)
        expect(cells.nth(3)).to_have_text(str(list(names.values()).count(name)))
    assert {trip.id: trip.name for trip in driveprint.trips()} == names


def test_an_alarm_stays_until_it_is_dismissed_and_the_history_keeps_it(
    dashboard, visit, run, made_up_log, small_uah
):
    driveprint.enroll("Ada", *(made_up_log(f"a{n}.csv", trip=n, seconds=900) for n in range(4)))
    run("drivers", "arm")
    logs = made_up_log("own.csv", trip=5, seconds=900), made_up_log("thief.csv", 3, 6, 1500)
    run("trips", "add", *logs)
    driveprint.train_state(small_uah)
    page = visit(link := dashboard())
    assert run("dashboard").stdout == f"Dashboard: {link}\n"
    expect(page.locator(".trips tbody tr")).to_have_count(6 + 12)
    # A data set's trips are nobody's, and so do not wait for a name.
    expect(page.locator("header nav b")).to_have_text("2")

    go_to(page, "Inbox")
    expect(
        page.get_by_role("form", name="With an alarm").get_by_role("checkbox")
    ).not_to_be_checked()
    suggested = page.get_by_role("form", name="Probably Ada")
    suggested.get_by_role("button", name="Confirm").click()
    expect(page.locator("#toast")).to_contain_text("Confirmed 1 trip as Ada's")

    page.reload()
    page.locator("#alarms").get_by_role("link", name="thief.csv").click()
    expect(page.locator("main#trip .timeline").first).to_contain_text("impostor alarm")
    expect(page.locator("main")).to_contain_text("cruise control (needs gap)")
    press(page, "Dismiss")
    expect(page.locator("#alarms form")).to_have_count(0)
    go_to(page, "History")
    page.get_by_role("combobox", name="Trips").select_option("With an alarm")
    expect(page.locator(".trips tbody tr")).to_have_text([re.compile("thief.*dismissed", re.S)])
    page.get_by_label("From").fill("2030-01-01")
    expect(page.locator("main")).to_contain_text("No trip passes these filters")


def test_a_dropped_recording_plays_and_a_bad_one_is_explained(idle, drives, visit, tmp_path):
    page = visit(read_link(idle.home))
    drop(page, "Zoë's drive.csv", drives["next"].read_text())
    expect(page.locator(".trip")).to_contain_text(re.compile("Zoë's drive.csv.*trip ended"))

    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(MAX_UPLOAD_BYTES + 1)
    page.get_by_label("Replay a recording").set_input_files(tmp_path / "huge.csv")
    expect(page.locator("#toast")).to_contain_text("48 MB")
    drop(page, "shopping.csv", "milk,eggs\n")
    expect(page.locator("#toast.failed")).to_contain_text("shopping.csv")
    assert ["400" in error for error in page.errors] == [True]
    page.errors.clear()


def test_cores_are_added_and_removed_and_the_page_outlives_a_restart(idle, visit):
    page = visit(read_link(idle.home))
    go_to(page, "System")
    press(page, "Add one")
    expect(page.locator(".core .pill")).to_have_text(["healthy", "healthy"])

    os.kill(idle.healthy()["dashboard"].pid, signal.SIGKILL)
    restarts = page.get_by_role("row", name="dashboard").get_by_role("cell").last
    expect(restarts).to_have_text("1")
    expect(page.locator("#offline")).to_be_hidden()
    assert all(error.startswith("Failed to load resource") for error in page.errors)
    page.errors.clear()

    press(page, "Remove one")
    expect(page.locator(".core")).to_have_count(1)


def test_every_view_fits_a_phone_and_the_keyboard_reaches_every_control(
    enrolled, up, drives, visit, run
):
    system = up(drives["next"], "--speed", "max").ended()
    run("replay", drives["short"], "--speed", "max", "--vehicle", "W" * 64)
    page = visit(read_link(system.home))
    page.set_viewport_size(PHONE)
    for view in ("Car", "History", "Inbox", "Scorecards", "Drivers", "System", "Vehicles"):
        go_to(page, view)
        expect(page.locator("main")).not_to_contain_text(re.compile("Waiting for the t|Grouping"))
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], view
        controls = page.locator(":is(a, button, input, select, summary):visible:not(:disabled)")
        page.evaluate("() => { reached = new Set(); onkeyup = (e) => reached.add(e.target) }")
        page.get_by_role("link", name="Car", exact=True).press("Shift")
        # A date has a stop for each of its parts.
        for _ in range(controls.count() + 10):
            page.keyboard.press("Tab")
        missed = "(all) => all.filter((one) => !reached.has(one)).map((one) => one.outerHTML)"
        assert controls.evaluate_all(missed) == [], view


def test_the_page_stays_the_same_size_and_keeps_what_is_typed_while_it_updates(up, drives, visit):
    system = up(drives["first"], "--speed", "1")
    system.healthy()
    page = visit(read_link(system.home))
    page.get_by_label("This is").fill("Zo")
    counts = []
    for _ in range(6):
        expect(page.locator(".trip time")).not_to_have_text(page.locator(".trip time").inner_text())
        counts.append(page.locator("*").count())
    page.keyboard.type("ë")
    expect(page.get_by_label("This is")).to_have_value("Zoë")
    assert max(counts) < 1.5 * min(counts)
