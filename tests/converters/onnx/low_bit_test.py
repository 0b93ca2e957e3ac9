"""Every code of the low-bit dtypes, and every way to round to one, against ml_dtypes."""

import unittest

import ml_dtypes
import numpy as np
from one_node import CaseTest, Constant, model_of
from onnx import TensorProto, helper

FLOATS = [
    ml_dtypes.float4_e2m1fn,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float8_e8m0fnu,
]
INTEGERS = [ml_dtypes.int2, ml_dtypes.uint2, ml_dtypes.int4, ml_dtypes.uint4]


def codes_of(dtype):
    info = ml_dtypes.iinfo(dtype) if dtype in INTEGERS else ml_dtypes.finfo(dtype)
    return np.arange(2**info.bits, dtype=np.uint8).view(dtype)


def numbers_around(dtype):
    """Each code and each tie, with their neighbours in f32, and every f16."""
    values = codes_of(dtype).astype(np.float64)
    values = np.unique(values[np.isfinite(values)])
    edges = np.float32([*values, *(values[1:] + values[:-1]) / 2])
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    below, above = (np.nextafter(edges, np.float32(end)) for end in (-np.inf, np.inf))
    return np.concatenate([edges, below, above, halves])


class LowBit(CaseTest):
    def cast(self, operand, to, **attributes):
        """What simd gives. `check` then holds the reference to that."""
        folder = self.case(
            *model_of("Cast", [operand], version=25, to=to, **attributes)
        )
        self.lockstep("exec", folder)
        result = np.load(folder / "out/output_0.npy")
        self.lockstep("check", folder)
        return result

    def assert_same(self, actual, expected):
        expected = expected.astype(actual.dtype)
        np.testing.assert_array_equal(actual, expected)
        is_number = ~np.isnan(expected)
        np.testing.assert_array_equal(
            np.signbit(actual[is_number]), np.signbit(expected[is_number])
        )

    def test_every_code_has_its_value(self):
        for dtype in FLOATS + INTEGERS:
            with self.subTest(dtype.__name__):
                codes = codes_of(dtype)
                self.assert_same(self.cast(Constant(codes), TensorProto.FLOAT), codes)

    def test_numbers_round_to_the_nearest_code(self):
        for dtype in FLOATS:
            x, attributes = numbers_around(dtype), {}
            if dtype is ml_dtypes.float4_e2m1fn:
                x = x[~np.isnan(x)]
            if dtype is ml_dtypes.float8_e8m0fnu:
                # ONNX tests the range before it rounds, and ml_dtypes after.
                x = x[(x >= 2.0**-126) & ((x <= 2.0**127) | np.isinf(x))]
                attributes = {"round_mode": "nearest"}
            to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            largest = np.float32(ml_dtypes.finfo(dtype).max)
            for saturate, limited in enumerate([x, np.clip(x, -largest, largest)]):
                with self.subTest(dtype.__name__, saturate=saturate):
                    actual = self.cast(x, to, saturate=saturate, **attributes)
                    self.assert_same(actual, limited.astype(dtype))


if __name__ == "__main__":
    with np.errstate(invalid="ignore"):
        unittest.main()
