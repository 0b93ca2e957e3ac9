"""onnxslim's listed faults, on models that pass ONNX's own checker."""

import unittest

import onnx
import onnxslim
from onnx import TensorProto

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]> main '


def slimmed(text):
    model = onnx.parser.parse_model(HEADER + text)
    onnx.checker.check_model(model, full_check=True)
    return onnxslim.slim(model).graph


class Faults(unittest.TestCase):
    def test_value_float_becomes_f64(self):
        graph = slimmed("""(float x) => (float y) {
            c = Constant<value_float = 3.0>() y = Mul(x, c) }""")
        self.assertEqual(graph.initializer[0].data_type, TensorProto.DOUBLE)

    def test_an_open_size_that_may_be_1_is_fixed(self):
        graph = slimmed("""(float[n] x) => (float[2] y) <int64[1] shape = {2}>
            { y = Expand(x, shape) }""")
        self.assertEqual(graph.input[0].type.tensor_type.shape.dim[0].dim_value, 2)

    def test_a_reshape_with_two_users_is_removed(self):
        graph = slimmed("""(float[2,n] x) => (float[2,n] y, float[2,1,?] z)
            <int64[3] a = {1,2,-1}, int64[2] b = {2,-1}, int64[1] c = {2}, int64[1] d = {1}> {
            s = Shape(x) n = Gather(s, d) sizes = Concat<axis = 0>(c, d, n)
            t = Reshape(x, a) y = Reshape(t, b) z = Reshape(t, sizes) }""")
        self.assertIn("t", [name for node in graph.node for name in node.input])
        self.assertNotIn("t", [name for node in graph.node for name in node.output])

    def test_resize_with_axes_is_refused(self):
        with self.assertRaises(IndexError):
            slimmed("""(float[1,1] x) => (float[1,2] y) <int64[1] size = {2}>
                { y = Resize<axes = [1]>(x, , , size) }""")

    def test_a_branch_beside_a_function_is_refused(self):
        with self.assertRaises(RecursionError):
            slimmed("""(float[2] x, bool c) => (float y) {
                s = local.Sum<keepdims = 0>(x)
                y = If(c) <then_branch = a () => (float p) { p = Identity(s) },
                           else_branch = b () => (float q) { q = Neg(s) }> }
                <domain: "local", opset_import: ["": 21]>
                Sum <keepdims>(x) => (y) { y = ReduceSum<keepdims: int = @keepdims>(x) }""")

    def test_integers_get_a_gemm(self):
        graph = slimmed("""(int32[1,1] x) => (int32[1,1] y)
            <int32[1,1] w = {2}, int32 b = {3}> { p = MatMul(x, w) y = Add(p, b) }""")
        self.assertEqual([node.op_type for node in graph.node], ["Gemm"])

    def test_a_scaled_convolution_needs_constant_weights(self):
        with self.assertRaises(AttributeError):
            slimmed("""(float[1,1,1,1] x, float[2,1,1,1] w) => (float[1,2,1,1] y)
                <float[2,1,1] s = {2,3}> { c = Conv(x, w) y = Mul(c, s) }""")


if __name__ == "__main__":
    unittest.main()
