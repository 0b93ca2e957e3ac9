"""`diff`, on small networks with planted conversion faults."""

import itertools
import unittest

import numpy as np
from small_models import IMAGE, TOKENS, DiffTest, Model, cnn, encoder, normal, qdq


def named(report, name):
    return next(layer for layer in report["layers"] if layer["original"] == name)


def suspects(report, side="original"):
    return [layer[side] for layer in report["suspects"]]


class FloatConversions(DiffTest):
    def test_a_correct_conversion_is_paired_without_names_and_not_blamed(self):
        b = cnn(folded=True, hidden=True, channels_last=True)
        report = self.diff(0, cnn(), b, IMAGE)
        for name in ("first", "second", "third", "head", "y"):
            self.assertEqual(named(report, name)["converted"], b.names[name])
        unpaired = [t["name"] for t in report["unpaired"] if t["model"] == "original"]
        self.assertEqual(unpaired, ["first.conv", "second.conv", "third.conv"])
        weights = named(report, "second")["weights"]
        self.assertEqual(
            [w["converted"] for w in weights],
            [b.names["second.w"], b.names["second.b"]],
        )
        self.assertGreater(min(w["sqnr_db"] for w in weights), 120)

    def test_other_steps_to_the_same_result_are_not_blamed(self):
        a, b = encoder(), encoder(written_out=True, hidden=True, masked=-1e4)
        self.diff(0, a, b, TOKENS)
        self.diff(0, b, a, TOKENS)

    def test_channels_may_be_rescaled_from_one_product_to_a_distant_one(self):
        def equalized(factors, last=1):
            m = Model(hidden=factors is not None)
            factors = np.float32(1 if factors is None else factors)
            x = m("MatMul", m.input("x", TOKENS.shape), normal(1, 16, 16) * factors)
            for k in range(3):
                x = m("Relu", m("MatMul", normal(k, 8, 8), x))
            weights = (normal(2, 16, 16) / factors).T * np.float32(last)
            return m.finish(m("MatMul", x, weights, name="y"))

        self.diff(0, equalized(None), equalized(np.geomspace(0.2, 5, 16)), TOKENS)
        self.diff(
            1, equalized(None), equalized(np.geomspace(0.2, 5, 16), 1.001), TOKENS
        )

    def test_a_value_that_is_computed_twice_is_followed_in_both_branches(self):
        def branches(order):
            m = Model(hidden=True)
            x = m.input("x", TOKENS.shape)
            ends = {
                k: m("Sin", m("MatMul", m("Relu", x), normal(k, 16, 16))) for k in order
            }
            return m.finish(m("Sub", ends[0], ends[1]))

        self.assertEqual(
            self.diff(0, branches([0, 1]), branches([1, 0]), TOKENS)["unpaired"][1:], []
        )

    def test_each_format_is_read_and_paired(self):
        for extension in ("tflite", "circle", "ms", "pt", "lsir"):
            with self.subTest(extension):
                self.diff(0, cnn(), self.converted(cnn(), f"b.{extension}"), IMAGE)
                b = self.converted(
                    cnn({"second": "padding"}, True, True), f"b.{extension}"
                )
                self.assertEqual(suspects(self.diff(1, cnn(), b, IMAGE)), ["second"])

    def test_a_tensor_between_two_convolutions_keeps_its_own_name(self):
        m = Model()
        x = m("Conv", m.input("x", IMAGE.shape), normal(1, 4, 3, 3, 3))
        m.finish(m("Conv", x, normal(2, 5, 4, 3, 3)))
        layers = self.diff(0, m, self.converted(m), IMAGE)["layers"]
        self.assertEqual(len({layer["converted"] for layer in layers}), 2)

    def test_the_faulty_convolution_is_the_only_suspect_and_is_explained(self):
        words = {
            "transposed": "is transposed",
            "scale": "is 1.02 times the original",
            "bias": "is all zeros",
            "padding": "pads=[0, 0, 2, 2] where it had pads=[1, 1, 1, 1]",
            "epsilon": "the original",
        }
        for layer, fault in itertools.product(("first", "second", "third"), words):
            with self.subTest(layer=layer, fault=fault):
                b = cnn({layer: fault}, folded=True, hidden=True)
                report = self.diff(1, cnn(), b, IMAGE)
                self.assertEqual(suspects(report), [layer])
                self.assertEqual(suspects(report, "converted"), [b.names[layer]])
                self.assertIn(words[fault], self.run_.stdout)

    def test_a_fault_in_a_transformer_is_found(self):
        cases = [
            *itertools.product(
                ("a.query", "b.key", "a.value", "b.wide"), ("transposed", "scale")
            ),
            ("a.query", "bias"),
            ("b.wide", "bias"),
            ("a.norm", "epsilon"),
            ("b.norm", "epsilon"),
            ("b.softmax", "scale"),
        ]
        for layer, fault in cases:
            with self.subTest(layer=layer, fault=fault):
                b = encoder({layer: fault}, written_out=True, hidden=True)
                (first,) = suspects(self.diff(1, encoder(), b, TOKENS))
                self.assertIn(first, (layer, f"{layer}.product"))

    def test_halved_weights_are_not_taken_for_a_later_half(self):
        def gated(size):
            m = Model(hidden=True)
            x = m(
                "MatMul",
                m.input("x", TOKENS.shape),
                normal(1, 16, 16, size=size),
                name="product",
            )
            return m.finish(m("Mul", m("Mul", x, 0.5), m("Tanh", x)))

        a = gated(0.2)
        self.assertEqual(
            suspects(self.diff(1, a, gated(0.1), TOKENS)), [a.names["product"]]
        )

    def test_a_fault_is_found_in_a_branch_with_a_tiny_gain(self):
        def block(seed):
            m = Model(hidden=True)
            x = m.input("x", TOKENS.shape)
            y = m("Tanh", m("MatMul", x, normal(seed, 16, 16), name="product"))
            return m.finish(m("Sin", m("Add", x, m("Mul", y, 1e-7))))

        a = block(1)
        self.assertEqual(
            suspects(self.diff(1, a, block(2), TOKENS)), [a.names["product"]]
        )

    def test_a_layer_s_own_error_is_told_from_what_it_inherits(self):
        report = self.diff(
            1, cnn(), cnn({"first": "transposed", "head": "bias"}, True), IMAGE
        )
        self.assertCountEqual(suspects(report), ["first", "head"])
        self.assertLess(named(report, "second")["sqnr_db"], 10)
        self.assertGreater(named(report, "second")["local_sqnr_db"], 110)

    def test_sqnr_is_the_usual_one(self):
        def scaled(factor):
            m = Model()
            return m.finish(m("Mul", m.input("x", TOKENS.shape), factor, name="y"))

        report = self.diff(1, scaled(2.0), scaled(2.2), TOKENS)
        self.assertAlmostEqual(report["outputs"][0]["sqnr_db"], 20, places=3)
        self.assertIn("is 2.2 where it was 2", self.run_.stdout)
        self.diff(1, scaled(2.0), scaled(2.2), TOKENS, "--min-sqnr 20.1")
        report = self.diff(0, scaled(2.0), scaled(2.2), TOKENS, "--min-sqnr 19.9")
        self.assertEqual(suspects(report), ["y"])
        for factor in (float("nan"), float("inf"), 0.0):
            report = self.diff(1, scaled(2.0), scaled(factor), TOKENS)
            self.assertEqual(suspects(report), ["y"])

    def test_padding_that_changes_the_size_is_found_where_it_does(self):
        report = self.diff(
            1, cnn(folded=True), cnn({"first": "no padding"}, True, True), IMAGE
        )
        self.assertEqual(suspects(report)[0], "first")

    def test_names_that_mean_other_tensors_do_not_mislead(self):
        a, b = cnn(hidden=True), cnn({"third": "transposed"}, folded=True, hidden=True)
        self.assertEqual(suspects(self.diff(1, a, b, IMAGE)), [a.names["third"]])

    def test_a_fault_fails_even_if_the_chosen_class_stays(self):
        def classifier(factor):
            m = Model()
            scores = m(
                "MatMul",
                m.input("x", TOKENS.shape),
                normal(1, 16, 4, size=factor),
                name="s",
            )
            return m.finish(m("ArgMax", scores, axis=2))

        self.diff(0, classifier(1), classifier(1), TOKENS)
        self.assertEqual(
            suspects(self.diff(1, classifier(1), classifier(1.5), TOKENS)), ["s"]
        )

    def test_outputs_may_change_places_but_not_go_missing(self):
        def heads(*operators):
            m = Model(hidden=operators[0] != "Exp")
            x = m.input("x", TOKENS.shape)
            return m.finish(*(m(operator, x) for operator in operators))

        self.diff(0, heads("Exp", "Sin"), heads("Sin", "Exp"), TOKENS)
        report = self.diff(1, heads("Exp", "Sin"), heads("Sin"), TOKENS)
        self.assertEqual(
            [output["passed"] for output in report["outputs"]], [False, True]
        )

    def test_halves_are_allowed_their_roundings_and_no_more(self):
        def dense(dtype, factor=1):
            m = Model()
            x = m(
                "Cast",
                m.input("x", TOKENS.shape),
                to={np.float32: 1, np.float16: 10}[dtype],
            )
            x = m(
                "MatMul",
                x,
                normal(1, 16, 16, size=0.25 * factor).astype(dtype),
                name="product",
            )
            return m.finish(m("Cast", m("Tanh", x), to=1))

        self.diff(0, dense(np.float32), dense(np.float16), TOKENS)
        report = self.diff(1, dense(np.float32), dense(np.float16, 1.02), TOKENS)
        self.assertEqual(suspects(report), ["product"])

    def test_an_output_that_is_only_rounding_error_gets_no_verdict(self):
        m = Model()
        x = m.input("x", TOKENS.shape)
        m.finish(m("Sub", m("Log", m("Exp", x)), x))
        self.assertIn("by its whole size", self.diff(3, m, m, TOKENS)["no_verdict"][0])


class QuantizedConversions(DiffTest):
    def test_a_quantiser_s_loss_is_no_fault(self):
        for b in (qdq(hidden=True), qdq(dtype=np.uint8), self.converted(qdq())):
            report = self.diff(0, qdq(False), b, IMAGE)
            self.assertEqual(named(report, "first")["cause"], "quantization")
            self.assertAlmostEqual(
                named(report, "sum")["local_steps"], 0.29, delta=0.04
            )

    def test_a_fault_stands_out_from_that_loss(self):
        for layer, fault in itertools.product(
            ("first", "second", "head"), ("transposed", "step", "bias")
        ):
            b = qdq(faults={layer: fault}, hidden=True)
            for form in (b, self.converted(b)):
                with self.subTest(layer=layer, fault=fault, form=type(form)):
                    report = self.diff(1, qdq(False), form, IMAGE)
                    first = report["suspects"][0]
                    self.assertEqual(
                        (first["original"].removesuffix(".sum"), first["cause"]),
                        (layer, "fault"),
                    )

    def test_weights_show_a_fault_that_is_little_more_than_the_loss(self):
        report = self.diff(1, qdq(False), qdq(faults={"second": "slight step"}), IMAGE)
        (layer,) = report["suspects"]
        self.assertGreater(layer["local_sqnr_db"], layer["allowed_sqnr_db"])
        self.assertRegex(layer["observations"][0], r"is 1\.03\d* times")

    def test_weights_that_both_models_have_excuse_nothing(self):
        def dense(step):
            m = Model()
            integers = normal(1, 16, 16, size=30).astype(np.int8)
            weights = m("DequantizeLinear", integers, step)
            return m.finish(m("MatMul", m.input("x", TOKENS.shape), weights))

        self.diff(0, qdq(), self.converted(qdq(dtype=np.uint8)), IMAGE)
        self.diff(1, dense(0.01), dense(0.01001), TOKENS)

    def test_an_input_s_scale_may_be_in_its_type_or_in_the_graph(self):
        def dense(quantized):
            m = Model()
            x = m.input("x", TOKENS.shape, "int8" if quantized else "float32")
            x = m("DequantizeLinear", x, 0.03, np.int8(5)) if quantized else x
            return m.finish(m("Tanh", x))

        report = self.diff(0, dense(False), dense(True), TOKENS, "--min-sqnr 35")
        self.assertEqual(report["suspects"], [])
        self.diff(0, dense(False), dense(True), TOKENS)

    def test_inputs_beyond_the_calibration_are_no_fault(self):
        report = self.diff(1, qdq(False), qdq(), 3 * IMAGE)
        self.assertEqual(report["suspects"][0]["cause"], "clipping")
        self.assertNotIn("fault", {layer["cause"] for layer in report["layers"]})
        self.assertIn("image", suspects(report))

    def test_too_narrow_a_range_is_clipping(self):
        (first, *_) = self.diff(1, qdq(False), qdq(faults={"second": "narrow"}), IMAGE)[
            "suspects"
        ]
        self.assertEqual((first["original"], first["cause"]), ("second", "clipping"))

    def test_a_loss_of_the_whole_output_is_no_pass(self):
        self.diff(3, qdq(False), qdq(faults={"mean": "far too wide"}), IMAGE)
        self.assertIn('loses most is "mean"', self.run_.stdout)

    def test_below_the_budget_the_layer_that_loses_most_is_first(self):
        self.assertEqual(
            self.diff(0, qdq(False), qdq(), IMAGE, "--min-sqnr 30")["suspects"], []
        )
        report = self.diff(
            1, qdq(False), qdq(faults={"mean": "wide"}), IMAGE, "--min-sqnr 30"
        )
        first = report["suspects"][0]
        self.assertEqual((first["original"], first["cause"]), ("mean", "quantization"))


class Command(DiffTest):
    def test_the_converted_model_s_layers_come_from_its_target(self):
        self.diff(0, cnn(), cnn(folded=True), IMAGE, "--target onnxruntime")
        flags = "--target simd --target matmul-through-bf16"
        self.assertEqual(suspects(self.diff(1, cnn(), cnn(), IMAGE, flags)), ["head"])

    def test_a_fault_is_placed_as_closely_where_a_target_cannot_show_its_layer(self):
        def two(size):
            m = Model()
            x = m(
                "Conv",
                m.input("x", IMAGE.shape),
                normal(1, 4, 3, 3, 3, size=size),
                name="first",
            )
            return m.finish(m("Conv", x, normal(2, 5, 4, 3, 3)))

        report = self.diff(
            1,
            two(1),
            self.converted(two(1.1)),
            IMAGE,
            "--target simd --target simd+tflite",
        )
        self.assertEqual(suspects(report), ["first"])

    def test_a_fault_that_only_the_whole_run_has_fails_it(self):
        flags = "--target simd --target fused-relu-lost"
        report = self.diff(1, cnn(), cnn(folded=True), IMAGE, flags)
        self.assertIn("lockstep check", " ".join(report["notes"]))

    def test_every_sample_is_judged(self):
        def activation(operator):
            m = Model()
            return m.finish(m(operator, m.input("x", TOKENS.shape)))

        samples = self.folder / "samples"
        samples.mkdir()
        np.save(samples / "a.npy", np.abs(TOKENS))
        np.save(samples / "b.npy", TOKENS)
        a, b = (
            self.saved(activation("Abs"), "a.onnx"),
            self.saved(activation("Relu"), "b.onnx"),
        )
        self.lockstep(0, "diff --out", self.out, a, a, "--input", samples)
        run = self.lockstep(1, "diff --out", self.out, a, b, "--input", samples)
        self.assertIn("sample 2 of 2", run.stdout)

    def test_without_inputs_it_makes_some(self):
        a, b = self.saved(cnn(), "a.onnx"), self.converted(cnn())
        self.assertIn(
            "No layer is at fault",
            self.lockstep(0, "diff", a, b, "--out", self.out).stdout,
        )

    def test_bad_usage_is_refused_and_leaves_no_earlier_result(self):
        a, other = self.saved(cnn(), "a.onnx"), self.saved(encoder(), "other.onnx")
        for b, flags, cause in (
            (other, "", "no input that could be"),
            (self.folder / "absent.tflite", "", "absent.tflite"),
            (a, "--min-sqnr nan", "--min-sqnr"),
            (a, "--target simd --target simd --target simd", "one for each"),
        ):
            self.diff(0, a, a, IMAGE)
            self.assertIn(
                cause, self.lockstep(2, f"diff {flags} --out", self.out, a, b).stderr
            )
            self.assertFalse((self.out / "diff.json").exists())


if __name__ == "__main__":
    unittest.main()
