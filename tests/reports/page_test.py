"""Uses report.html in headless Chromium, as a reader would."""

import json
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from browser import Browser, find_chromium
from examples import (
    EXAMPLES,
    HOSTILE_NAME,
    HOSTILE_TARGET,
    NAMES,
    SHOWN_OUTPUT,
    arguments_of,
    load,
)

SKIPPED = 77


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        cls.fusion, cls.known, cls.crash = (
            f"#{f['id']}" for f in load("small")["findings"]
        )

    def open(self, folder, fragment="", **options):
        self.url = (EXAMPLES / folder / "report.html").as_uri()
        self.browser.open(self.url + fragment, **options)

    def assert_quiet(self):
        self.browser.settle()
        for method in [
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
        ]:
            self.assertEqual(self.browser.reported(method), [])
        requests = self.browser.reported("Network.requestWillBeSent")
        self.assertEqual(
            [request["request"]["url"] for request in requests], [self.url]
        )

    tearDown = assert_quiet

    def each(self, selector, expression):
        """The expression's value for each visible element `e` that matches."""
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".filter(e => e.checkVisibility()).map(e => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def listed(self):
        return self.each(".row", "e.hash")

    def assert_selected(self, link):
        self.assertEqual(self.texts("#detail .id"), [link])
        self.assertEqual(self.each(".row[aria-current=true]", "e.hash"), [link])

    def pick(self, menu, value):
        self.each(
            menu,
            f"(e.value = '{value}', e.dispatchEvent(new Event('input', {{bubbles: true}})))",
        )

    def test_the_top_says_what_is_new(self):
        tops = {
            "clean": ("Nothing new", [], 0),
            "small": ("2 new findings", ["Fixed"], 3),
            "large": ("85 new findings", ["Not judged"], 500),
            "hostile": (
                "1 new finding, 1 stored output not met",
                ["Not met", "Fixed"],
                1,
            ),
            "void": ("Nothing was compared", ["Not judged"], 0),
        }
        for name, top in tops.items():
            self.open(name)
            self.assertEqual(
                (*self.texts("h1"), self.texts(".notice strong"), len(self.listed())),
                top,
            )
            self.assert_quiet()

    def test_a_wrong_value_shows_its_evidence(self):
        self.open("small")
        self.assertEqual(self.listed(), [self.fusion, self.crash, self.known])
        self.assertEqual(
            self.texts(".box .label"),
            ["input 0", "constant", "constant", "conv", "relu"],
        )
        self.assertEqual(self.texts(".box.guilty .label"), ["conv", "relu"])
        self.assertEqual(len(self.texts(".arrow")), 4)
        self.assertEqual(
            self.texts(".samples tr:nth-child(2) td"),
            ["[0, 0, 1, 8]", "[4.9999986, 5.0000014]", "5", "2 ✗"],
        )
        self.assertEqual(
            self.each(".heat rect", "e.matches('.wrong')"), ([False] * 8 + [True]) * 6
        )
        self.assertEqual(
            self.texts(".sources tr:last-child td"), ["%2 f32[2]", "[-1, 1]"]
        )
        self.assertIn("fuse_activations", self.texts(".facts dd"))

    def test_links_lead_to_findings(self):
        self.open("small", self.crash.upper())
        self.assert_selected(self.crash)
        self.assertEqual(self.texts("#detail .badge"), ["new", "flaky"])
        self.assertIn("check failed", self.texts(".output")[0])
        self.pick("#status", "new")
        self.browser.click(f"#timeline [href='{self.known}']")
        self.assert_selected(self.known)

    def test_a_link_deep_in_a_long_list_scrolls_to_it(self):
        link = f"#{load('large')['findings'][-1]['id']}"
        self.open("large", link)
        self.assert_selected(link)
        on_top = "(r => e.contains(document.elementFromPoint(r.x + 20, r.y + 10)))(e.getBoundingClientRect())"
        self.assertEqual(
            self.each(".row[aria-current=true], #detail h3", on_top), [True, True]
        )

    def test_filters_combine(self):
        self.open("large")
        self.pick("#status", "known")
        self.pick("#kind", "value")
        self.pick("#target", "simd:avx2")
        self.browser.press(*"/CONV reduce_")
        expected = [
            f"#{f['id']}"
            for f in load("large")["findings"]
            if f["status"] == "known"
            and "simd:avx2" in f["targets"]
            and "reduce_" in f["ops"][1]
        ]
        self.assertGreater(len(expected), 1)
        self.assertCountEqual(self.listed(), expected)
        self.assertEqual(self.texts("#shown"), [f"{len(expected)} of 500 findings"])
        self.browser.press(*"zz")
        self.assertEqual(self.texts("#detail"), ["No finding matches."])
        self.browser.click("#clear")
        self.assertEqual(len(self.listed()), 500)

    def test_the_keyboard_is_enough(self):
        self.open("small")
        self.browser.press("j", "ArrowDown", "j")
        self.assert_selected(self.known)
        self.browser.press("k")
        self.assertEqual(self.browser.evaluate("location.hash"), self.crash)
        self.browser.press(*"/cast", "Enter")
        self.assertEqual(self.listed(), [self.known])
        self.browser.press("Escape", "ArrowUp", "k")
        self.assert_selected(self.fusion)

    def test_the_matrix_tells_its_states_apart(self):
        def state(op, dtype):
            return self.each(f"td[title^='{op} on {dtype}:']", "e.className")[0]

        self.open("hostile")
        self.assertEqual(self.texts(".matrix tbody th"), ["neg"])
        self.open("void")
        self.assertEqual(
            [state("neg", "f32"), state("neg", "i8")], ["never", "excluded"]
        )
        self.open("small")
        pairs = [
            ("neg", "f32"),
            ("neg", "bool"),
            ("top_k", "i8"),
            ("conv", "f32"),
            ("cast", "bf16"),
        ]
        states = ["counted", "inadmissible", "unsupported", "fresh", "minor"]
        self.assertEqual([state(*pair) for pair in pairs], states)
        self.browser.click("td[title^='reduce_sum on f16'] a")
        self.assertEqual(self.listed(), [self.crash])

    def test_targets_and_contracts_are_listed(self):
        self.open("clean")
        self.assertEqual(
            self.texts("#targets tr:last-child td.number"),
            ["91,450", "8,302", "248", "0"],
        )
        self.assertEqual(
            self.texts("#targets .caption"), ["Computes u16 and u32 in i64."]
        )
        relaxation = [
            "simd, simd:avx2",
            "8 ULP",
            "sin, cos",
            "f16, bf16, f32, f64",
            "Range reduction uses three terms.",
        ]
        self.assertEqual(self.texts("#contracts tr:first-child td"), relaxation)
        self.assertIn(str(2**64 - 3), self.texts("#setup dd"))

    def test_the_copied_command_works_from_anywhere(self):
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(parent, """it's "$(echo no)" 100% café #1""")
            shutil.copytree(EXAMPLES / "hostile", folder)
            self.open(folder)
            self.browser.press("c")
            command = self.browser.evaluate("navigator.clipboard.readText()")
        case = folder / load("hostile")["findings"][0]["directory"]
        self.assertEqual(
            arguments_of(command), ["check", str(case), "--target", HOSTILE_TARGET]
        )

    def test_hostile_text_stays_text(self):
        self.open("hostile")
        self.assertEqual(self.texts(".guilty .name"), [HOSTILE_NAME])
        self.assertEqual(self.texts(".note"), [HOSTILE_NAME])
        self.assertEqual(self.texts(".output"), [SHOWN_OUTPUT])
        self.assertEqual(self.texts("#targets code"), [HOSTILE_TARGET])
        self.assertEqual(self.texts("b:not(.meta > b), i:not(.legend i)"), [])
        self.assertEqual(self.browser.evaluate("document.scripts.length"), 2)

    def test_an_unreduced_case_is_drawn_around_its_fault(self):
        self.open("large")
        self.assertIn("20 of 600 nodes, around the fault", self.texts("h4 small"))
        self.assertEqual(self.texts(".guilty .label"), ["tanh"])
        self.assertEqual(self.texts(".sources th")[0], "input 0")
        boxes = self.each(".box rect", "e.getBoundingClientRect().toJSON()")
        for i, a in enumerate(boxes):
            for b in boxes[:i]:
                self.assertTrue(
                    a["left"] > b["right"]
                    or b["left"] > a["right"]
                    or a["top"] > b["bottom"]
                    or b["top"] > a["bottom"]
                )
        self.assertLess((EXAMPLES / "large/report.html").stat().st_size, 2_000_000)

    def test_the_theme_follows_the_system_and_can_be_switched(self):
        def background():
            return self.each("body", "getComputedStyle(e).backgroundColor")

        self.open("clean", scheme="dark")
        dark = background()
        self.open("clean", scheme="light")
        self.assertNotEqual(background(), dark)
        self.browser.press("t")
        self.assertEqual(background(), dark)

    def test_nothing_overflows_a_narrow_window(self):
        for name in NAMES:
            self.open(name, width=420)
            self.assertEqual(
                self.each("html", "e.scrollWidth - e.clientWidth"), [0], name
            )


if __name__ == "__main__":
    if not find_chromium():
        print("Skipped: no chromium on the PATH.")
        sys.exit(SKIPPED)
    unittest.main()
