"""`convert`, and what the commands make of model files, good and bad."""

import itertools
import json
import shutil
import sys
import unittest

import numpy as np
from command_line import CommandLineTest, files_in, report_in
from onnx_files import EXTERNAL, field, onnx_model

EXTENSIONS = [".lsir", ".tflite", ".circle", ".ms", ".onnx", ".pt", ".pt2"]


class Models(CommandLineTest):
    @classmethod
    def one_node(cls, flags):
        """A case folder, from the reproducer of a planted fault."""
        out = cls.shared / flags.replace(" ", "")
        cls.fuzz(1, f"{flags} --nodes 1 --cases 40", out)
        return out / report_in(out)["findings"][0]["directory"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.case = cls.one_node("--target round-half-away --ops round --dtypes f32")

    def converted(self, source, name, flags=""):
        self.lockstep(0, f"convert {flags}", source, self.folder / name)
        return self.folder / name

    def assert_refused(self, path, *causes):
        for words in ("show", "check"):
            self.assert_one_line(self.lockstep(2, words, path), path.name, *causes)

    def test_any_format_converts_to_any_other(self):
        given = self.folder / "x.npy"
        shape = np.load(self.case / "input_0.npy").shape
        np.save(given, np.full(shape, 2.75, np.float32))
        for first, second in itertools.permutations(EXTENSIONS, 2):
            with self.subTest(first=first, second=second):
                source = self.converted(self.case, f"a{first}")
                result = self.converted(source, f"b{second}", f"--input {given}")
                self.lockstep(0, "exec --out", self.out, result, "--input", given)
                self.assertEqual(np.load(self.out / "output_0.npy").ravel()[0], 3)

    def test_extensions_count_in_either_case_and_may_be_missing(self):
        model = self.converted(self.case, "my modèl.TFLITE")
        self.assertIn("round", self.lockstep(0, "show", model).stdout)
        self.assertIn(
            "round", self.lockstep(0, "show", model.rename(self.folder / "m")).stdout
        )

    def test_a_truncated_file_is_called_so(self):
        for extension in EXTENSIONS:
            with self.subTest(extension):
                model = self.converted(self.case, f"cut{extension}")
                model.write_bytes(model.read_bytes()[: model.stat().st_size // 2])
                self.assert_refused(model, "truncated")

    def test_other_files_are_called_what_they_are(self):
        tflite = self.converted(self.case, "real.tflite").read_bytes()
        for contents, cause in {
            b"": "empty",
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n": "git lfs pull",
            b"<!DOCTYPE html>": "web page",
            (self.case / "input_0.npy").read_bytes(): "NumPy array",
            tflite: "a TFLite model",
        }.items():
            for extension in (".onnx", ".circle", ".ms", ".pt", ".pt2"):
                model = self.folder / f"model{extension}"
                model.write_bytes(contents)
                self.assert_refused(model, cause)

    def test_noise_and_checkpoints_are_refused_under_any_name(self):
        noise = np.random.default_rng(0).bytes(400)
        checkpoint = bytes.fromhex("80028a0a6cfc9c46f9206aa850192e80024de9032e")
        for extension in [*EXTENSIONS, ".json"]:
            with self.subTest(extension):
                model = self.folder / f"model{extension}"
                model.write_bytes(noise)
                self.assertRegex(
                    self.lockstep(2, "check", model).stderr, "corrupt|not a"
                )
                model.write_bytes(checkpoint)
                self.assert_refused(model, "torch.save")

    def test_a_destination_says_what_it_cannot_hold(self):
        source = self.shared / "complex.onnx"
        source.write_bytes(onnx_model(b"Identity", [b"x"], element_type=15))
        run = self.lockstep(2, "convert", source, self.folder / "model.ms")
        self.assert_one_line(run, "cannot hold", "c128")
        self.assertEqual(files_in(self.folder), {})

    def test_narrowing_says_what_it_narrowed(self):
        source, result = self.shared / "wide.onnx", self.folder / "narrow.tflite"
        source.write_bytes(onnx_model(b"Neg", [b"x"], element_type=11))
        self.assertIn(
            "f64", self.lockstep(0, "convert --narrow", source, result).stderr
        )
        self.assertIn("f32[2] = neg", self.lockstep(0, "show", result).stdout)

    def test_a_failed_conversion_loses_nothing_and_leaves_nothing(self):
        wide = self.one_node("--target tanh-segfaults --ops tanh --dtypes f32")
        kept = self.converted(wide, "kept.onnx")
        before = files_in(self.folder)
        broken = self.shared / "broken.tflite"
        broken.write_bytes(b"\0" * 64)
        for source, to in (
            (broken, kept),
            (broken, "new.ms"),
            (kept, kept),
            (kept, "new.xyz"),
        ):
            self.assert_one_line(self.lockstep(2, "convert", source, self.folder / to))
        self.assertEqual(files_in(self.folder), before)

    def test_a_case_folder_may_hold_any_format(self):
        case = self.folder / "case"
        shutil.copytree(self.case, case)
        self.lockstep(0, "exec", case, "--out", case)
        self.converted(case, "case/model.circle")
        (case / "model.lsir").unlink()
        self.lockstep(0, "check --target simd+circle --out", self.out, case)
        np.save(case / "output_0.npy", np.load(case / "output_0.npy") + 1)
        self.assertIn("UNMET", self.lockstep(1, "check --out", self.out, case).stdout)

    def test_shapes_are_parsed_strictly(self):
        for shape in ("1,,2", "-1", "1;2", "float[2]", "9" * 30):
            self.assert_one_line(
                self.lockstep(2, "show", self.case, f"--shape={shape}")
            )


class OriginalFiles(CommandLineTest):
    def test_weights_in_another_file_reach_a_target_of_that_format(self):
        model = self.folder / "model.onnx"
        model.write_bytes(onnx_model(b"Add", [b"x", b"w"], EXTERNAL))
        np.float32([1, 2]).tofile(self.folder / "w.bin")
        np.save(self.folder / "input_0.npy", np.float32([10, 20]))
        np.save(self.folder / "output_0.npy", np.float32([11, 22]))
        words = "check --target simd+onnx --target onnxruntime --out"
        self.lockstep(0, words, self.out, self.folder)
        self.assertEqual(report_in(self.out)["summary"]["compared"], 1)

    def quirky_target(self, right):
        """It is right unless the file has a word in it that Lockstep never writes."""
        (self.folder / "adapter.py").write_text(
            "from lockstep_adapter import serve\n"
            f"serve(lambda r: [r.inputs[0] * (1 if b'quirk' in r.model else {right})])\n"
        )
        adapter = {"command": [sys.executable, "adapter.py"], "format": "onnx"}
        target = self.folder / "target.json"
        target.write_text(
            json.dumps({"schema_version": 1, "name": "quirky", "adapter": adapter})
        )
        return target

    def test_a_finding_keeps_the_weights_that_were_in_another_file(self):
        model = self.folder / "mine.onnx"
        model.write_bytes(
            onnx_model(b"Mul", [b"x", b"w"], EXTERNAL) + field(6, b"quirk")
        )
        np.float32([2, 2]).tofile(self.folder / "w.bin")
        target = self.quirky_target(right=2)
        self.lockstep(1, "check --out", self.out, model, "--target", target)
        (self.folder / "w.bin").unlink()
        (finding,) = report_in(self.out)["findings"]
        kept = self.out / finding["directory"]
        self.lockstep(
            1, "check --out", self.folder / "replay", kept, "--target", target
        )

    def test_a_finding_keeps_the_file_that_it_needs(self):
        target = self.quirky_target(right=-1)
        model = self.folder / "mine.onnx"
        model.write_bytes(onnx_model(b"Neg", [b"x"]) + field(6, b"quirk"))

        self.lockstep(1, "check --out", self.out, model, "--target", target)
        (finding,) = report_in(self.out)["findings"]
        kept = self.out / finding["directory"]
        self.assertEqual((kept / "original.onnx").read_bytes(), model.read_bytes())
        replay = self.folder / "replay"
        self.lockstep(1, "check --out", replay, kept, "--target", target)
        self.assertEqual(report_in(replay)["findings"][0]["id"], finding["id"])
        (kept / "original.onnx").unlink()
        self.lockstep(0, "check --out", replay, kept, "--target", target)


if __name__ == "__main__":
    unittest.main()
