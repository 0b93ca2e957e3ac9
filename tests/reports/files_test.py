"""Reads the written JSON, XML and Markdown with parsers that are not ours."""

import json
import re
import unittest
from pathlib import Path
from xml.etree import ElementTree

from examples import (
    EXAMPLES,
    HOSTILE_NAME,
    HOSTILE_TARGET,
    NAMES,
    SHOWN_OUTPUT,
    arguments_of,
    load,
)
from jsonschema import Draft202012Validator

SCHEMAS = Path(__file__).parents[2] / "specs/schemas"


def validator(name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def junit(name):
    return ElementTree.parse(EXAMPLES / name / "junit.xml").find("testsuite")


def results(name):
    return [case[0].tag for case in junit(name)]


class Schemas(unittest.TestCase):
    def test_written_files_are_valid(self):
        for name in NAMES:
            validator("report").validate(load(name))
        for name in ["clean", "small", "hostile"]:
            validator("baseline").validate(load(name, "baseline.json"))

    def test_broken_reports_are_not(self):
        faults = {
            "required": lambda report: report["summary"].pop("vacuous_share"),
            "additionalProperties": lambda report: report["config"]["targets"][
                0
            ].update(extra=1),
            "enum": lambda report: report["findings"][0].update(status="old"),
            "pattern": lambda report: report["findings"][0].update(
                directory="../elsewhere"
            ),
            "minimum": lambda report: report["coverage"]["ops"]["conv"].update(f32=-1),
            "type": lambda report: report["config"].update(seed=7),
            "const": lambda report: report.update(schema_version=2),
        }
        for rule, damage in faults.items():
            report = load("small")
            damage(report)
            errors = validator("report").iter_errors(report)
            self.assertEqual([error.validator for error in errors], [rule])

    def test_a_broken_baseline_is_not(self):
        baseline = load("small", "baseline.json")
        baseline["entries"][0]["notes"] = ""
        self.assertFalse(validator("baseline").is_valid(baseline))


class Json(unittest.TestCase):
    def test_derived_fields(self):
        report = load("small")
        self.assertEqual(report["exit_status"], 1)
        self.assertEqual(int(report["config"]["seed"]), 2**64 - 3)
        summary = [
            report["summary"][key]
            for key in ["cases", "median_elements", "vacuous_share"]
        ]
        self.assertEqual(summary, [100_000, 60, 0.042])
        findings = [
            (finding["status"], finding["nodes"]) for finding in report["findings"]
        ]
        self.assertEqual(findings, [("new", 2), ("known", 1), ("new", 1)])
        for finding in report["findings"]:
            self.assertTrue(
                (EXAMPLES / "small" / finding["directory"] / "model.lsir").is_file()
            )

    def test_hostile_text_stays_text(self):
        [finding] = load("hostile")["findings"]
        self.assertEqual(
            [finding["target"], finding["note"]], [HOSTILE_TARGET, HOSTILE_NAME]
        )
        output = load("hostile", f"{finding['directory']}/finding.json")["output"]
        self.assertTrue(
            output.startswith("nul \0 bad \ufffd\ufffd escape \x1b[31m ]]>"), output
        )


class JUnit(unittest.TestCase):
    def test_results(self):
        self.assertEqual(results("clean"), ["system-out"])
        self.assertEqual(results("void"), ["error"])
        self.assertEqual(
            results("small"),
            ["system-out", "failure", "skipped", "failure", "system-out"],
        )
        self.assertEqual(
            results("hostile"), ["system-out", "failure", "failure", "system-out"]
        )

    def test_only_new_findings_against_named_targets_fail(self):
        for finding, result in zip(
            load("large")["findings"], results("large")[1:], strict=True
        ):
            decides = finding["status"] == "new" and finding["target"] != "pytorch"
            self.assertEqual(result, "failure" if decides else "skipped")

    def test_totals_match_the_cases(self):
        for name in NAMES:
            tags = results(name)
            totals = [
                int(junit(name).get(key))
                for key in ["tests", "failures", "errors", "skipped"]
            ]
            self.assertEqual(
                totals, [len(tags), *map(tags.count, ["failure", "error", "skipped"])]
            )

    def test_hostile_text_stays_text(self):
        case = junit("hostile")[1]
        self.assertEqual(case.get("classname"), f"lockstep.{HOSTILE_TARGET}")
        self.assertEqual(case[0].get("message"), f"it said {HOSTILE_NAME} ]]> {{0}}")
        self.assertIn(SHOWN_OUTPUT, case[0].text)
        self.assertEqual(
            arguments_of(case[0].text.splitlines()[-1])[-1], HOSTILE_TARGET
        )


class Markdown(unittest.TestCase):
    def test_hostile_text_stays_in_its_fence(self):
        [finding] = load("hostile")["findings"]
        text = (EXAMPLES / "hostile" / finding["directory"] / "finding.md").read_text(
            "utf-8"
        )
        fenced = re.compile(r"^(`{3,})text\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)
        blocks = fenced.findall(text)
        self.assertIn(("`````", SHOWN_OUTPUT), blocks)
        self.assertNotRegex(fenced.sub("", text), r"(?<!\\)<")
        command = ["check", finding["directory"], "--target", HOSTILE_TARGET]
        self.assertEqual(arguments_of(blocks[-1][1]), command)


if __name__ == "__main__":
    unittest.main()
