"""`framewake explore` as a process, and what a user does on its page."""

import csv
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from support.media import picture, write_image
from support.study import ENVIRONMENT


@contextmanager
def exploring(root, name="d"):
    """Yields the address and the process."""
    command = [sys.executable, "-m", "framewake", "explore", name, "--no-browser"]
    with subprocess.Popen(command, cwd=root, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process
        finally:
            process.terminate()


def write_kinds(folder, kinds="abc", each=24):
    """A flat folder of synthetic pictures. The first letter of a name tells its kind."""
    for place, kind in enumerate(kinds):
        for n in range(each):
            pixels = 0.75 * picture(place) + 0.25 * picture([place, n, 1])
            write_image(folder / f"{kind}{n}.png", pixels.astype(np.uint8))


def saved(root, name="d"):
    """The rows of the labels file, by path."""
    with (root / f"labels/{name}.csv").open(newline="", encoding="utf-8") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def tile(page, item_id):
    return page.locator(".tile").and_(page.get_by_title(item_id, exact=True))


def waiting(page):
    """The ids on the screen that have no label."""
    expect((found := page.locator(".stretch .tile:not(:has(.given))")).first).to_be_visible()
    return found.evaluate_all("tiles => tiles.map(tile => tile.title)")


def name_selected(page, label):
    page.keyboard.press("l")
    page.get_by_role("dialog").get_by_role("combobox").fill(label)
    page.keyboard.press("Enter")


def told(page, text):
    expect(page.locator(".notice")).to_contain_text(text)


def labelled(page, count):
    expect(page.locator(".sidebar b").first).to_have_text(str(count))


def go(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()
