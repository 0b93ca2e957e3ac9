"""What `convert` does for a format that has no erf, or has integer operators."""

import math
import re
import unittest

import numpy as np
from small_models import IMAGE, TOKENS, DiffTest, Model, encoder, normal, qdq


class Passes(DiffTest):
    def operators(self, path):
        """Each node's operator, with the dtype of its result."""
        lines = re.findall(
            r": (\w+)\[.* = (\w+)\(", self.lockstep(0, "show", path).stdout
        )
        return {f"{operator}/{dtype}" for dtype, operator in lines}

    def output(self, model, x):
        np.save(self.folder / "x.npy", x)
        path = self.saved(model, "run.onnx")
        self.lockstep(0, "exec --input", self.folder / "x.npy", path, "--out", self.out)
        return np.load(self.out / "output_0.npy")

    def test_a_gelu_that_is_written_out_becomes_the_operator(self):
        self.diff(0, encoder(), self.converted(encoder()), TOKENS)
        for order in (
            lambda m, x, gate: m("Mul", m("Mul", x, gate), 0.5),
            lambda m, x, gate: m("Mul", m("Mul", 0.5, x), gate),
            lambda m, x, gate: m("Mul", x, m("Mul", gate, 0.5)),
            lambda m, x, gate: m("Div", m("Mul", gate, x), 2.0),
        ):
            m = Model()
            x = m("Mul", m.input("x", TOKENS.shape), normal(1, 16))
            m.finish(order(m, x, m("Add", 1.0, m("Erf", m("Mul", x, 0.5**0.5)))))
            self.assertEqual(self.operators(self.converted(m)), {"mul/f32", "gelu/f32"})
            self.diff(0, m, self.folder / "b.tflite", TOKENS)

    def test_what_only_resembles_a_gelu_keeps_its_meaning(self):
        for inner, one, half in (
            (0.7, 1.0, 0.5),
            (0.5**0.5, 2.0, 0.5),
            (0.5**0.5, 1.0, 0.4),
        ):
            m = Model()
            x = m.input("x", TOKENS.shape)
            m.finish(
                m("Mul", m("Mul", x, m("Add", m("Erf", m("Mul", x, inner)), one)), half)
            )
            self.assertNotIn("gelu/f32", self.operators(self.converted(m)))
            self.diff(0, m, self.folder / "b.tflite", TOKENS)

    def test_any_other_erf_is_within_four_ulps(self):
        sizes = np.concatenate(
            [np.linspace(0, 6, 50_000), np.geomspace(1e-30, 1e30, 999)]
        )
        x = np.float32([*sizes, *-sizes, np.inf])
        m = Model()
        path = self.folder / "erf.circle"
        run = self.lockstep(
            0,
            "convert",
            self.saved(m.finish(m("Erf", m.input("x", x.shape))), "a.onnx"),
            path,
        )
        self.assertIn("has no erf", run.stderr)
        np.testing.assert_allclose(
            self.output(path, x), [math.erf(v) for v in x], rtol=4 * 2.0**-23
        )

    def test_a_format_that_has_erf_keeps_it(self):
        self.assertIn("erf/f32", self.operators(self.converted(encoder(), "b.onnx")))

    def test_a_qdq_model_becomes_integer_operators(self):
        for dtype in (np.int8, np.uint8):
            path = self.converted(qdq(dtype=dtype))
            operators = self.operators(path)
            integer = {
                "conv/i8",
                "matmul/i8",
                "add/i8",
                "max_pool/i8",
                "reduce_mean/i8",
            }
            self.assertLessEqual(integer, operators)
            self.assertEqual(
                {o for o in operators if o.endswith("f32")}, {"dequantize/f32"}
            )
            steps = (
                (self.output(path, IMAGE) - self.output(qdq(dtype=dtype), IMAGE))
                * 127
                / 4
            )
            self.assertLess(np.abs(steps).max(), 1.01)

    def dense(self, weights, ends_quantized=True):
        """As training with quantisation exports it: the bias and the activation are apart."""
        m = Model()

        def stored(x, step, zero):
            parameters = m.constant(step), m.constant(zero)
            return m(
                "DequantizeLinear", m("QuantizeLinear", x, *parameters), *parameters
            )

        x = stored(m.input("x", TOKENS.shape), 0.03, np.uint8(120))
        x = m(
            "MatMul", x, stored(m.constant(normal(1, 16, 8, size=0.2)), 0.005, weights)
        )
        x = m("Clip", m("Add", normal(2, 8), x), 0.0, 1.5)
        return m.finish(stored(x, 0.02, np.uint8(30)) if ends_quantized else x)

    def test_weights_decide_between_i8_and_u8(self):
        for zero, operator in (
            (np.int8(0), "matmul/i8"),
            (np.uint8(128), "matmul/i8"),
            (np.int8(9), "matmul/u8"),
        ):
            path = self.converted(self.dense(zero))
            self.assertIn(operator, self.operators(path))
            np.testing.assert_allclose(
                self.output(path, TOKENS),
                self.output(self.dense(zero), TOKENS),
                atol=0.0201,
            )

    def test_a_product_whose_result_is_not_quantised_stays_in_floats_and_says_so(self):
        source = self.saved(self.dense(np.int8(0), ends_quantized=False), "a.onnx")
        run = self.lockstep(0, "convert", source, self.folder / "b.tflite")
        self.assertIn("1 of its 1 matmuls", run.stderr)
        self.assertIn("matmul/f32", self.operators(self.folder / "b.tflite"))


if __name__ == "__main__":
    unittest.main()
