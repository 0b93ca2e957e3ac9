"""Uses diff.html in headless Chromium, as a reader would."""

import sys
import unittest
from contextlib import closing

from browser import Browser, find_chromium
from small_models import IMAGE, TOKENS, DiffTest, Model, cnn, qdq

SKIPPED = 77


class Page(DiffTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = cls.enterClassContext(closing(Browser()))

    def open(self, **options):
        self.browser.open((self.out / "diff.html").as_uri(), **options)
        self.assertEqual(self.browser.reported("Runtime.exceptionThrown"), [])
        self.assertEqual(self.browser.reported("Log.entryAdded"), [])

    def text(self, selector):
        return self.browser.evaluate(
            f"document.querySelector('{selector}').textContent"
        )

    def count(self, selector):
        return self.browser.evaluate(f"document.querySelectorAll('{selector}').length")

    def test_it_opens_on_the_suspect_and_each_point_leads_to_its_layer(self):
        report = self.diff(1, cnn(), cnn({"second": "transposed"}, folded=True), IMAGE)
        self.open()
        self.assertEqual(self.text("h1"), "A layer is at fault")
        self.assertEqual(self.text("#detail h3"), "second")
        self.assertIn("is transposed", self.text("#detail .note"))
        self.assertEqual(self.count("#detail .graph"), 2)
        self.assertEqual(self.count("#errors a circle"), len(report["layers"]))
        self.assertEqual(self.count("#errors a circle.bad"), 1)
        self.browser.click('#errors a[href="#layer-0"] rect')
        self.assertEqual(self.text("#detail h3"), "first")
        self.browser.press("k")
        self.assertEqual(self.text("#detail h3"), "second")

    def test_a_passing_page_fits_a_phone(self):
        self.diff(0, qdq(False), qdq(), IMAGE)
        self.open(width=420)
        self.assertEqual(self.text("h1"), "The models agree")
        overflow = "(e => e.scrollWidth - e.clientWidth)(document.documentElement)"
        self.assertEqual(self.browser.evaluate(overflow), 0)

    def test_a_name_stays_text(self):
        name = "</script><img src=x onerror=alert(1)>{0}"
        m = Model()
        m.finish(m("Neg", m.input("x", TOKENS.shape), name=name))
        self.diff(0, m, m, TOKENS)
        self.open()
        self.assertEqual(self.text("#detail h3"), name)
        self.assertEqual(self.count("img"), 0)


if __name__ == "__main__":
    if not find_chromium():
        print("Skipped: no chromium on the PATH.")
        sys.exit(SKIPPED)
    unittest.main()
