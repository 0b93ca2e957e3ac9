"""Inputs and outputs in the files that people have, as NumPy itself writes them."""

import unittest
import zipfile

import numpy as np
from command_line import CommandLineTest
from onnx_files import onnx_model

A = np.arange(24, dtype=np.float32).reshape(1, 2, 4, 3)
B = np.full_like(A, 0.5)


class TensorFiles(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.folder /= "mes données"
        self.folder.mkdir()
        self.model = self.folder / "model.ONNX"
        self.model.write_bytes(
            onnx_model(b"Sub", [b"left", b"right"], shape=(b"batch", 2, 4, 3))
        )
        self.a, self.b = self.saved("a.npy", A), self.saved("b.npy", B)

    def saved(self, name, *arrays, save=np.save, **named):
        with open(self.folder / name, "wb") as file:
            save(file, *arrays, **named)
        return self.folder / name

    def raw(self, name, array):
        array.tofile(self.folder / name)
        return self.folder / name

    def run_on(self, status, inputs, flags=""):
        words = [f"--input={word}" for word in inputs]
        return self.lockstep(
            status, f"exec {flags} --out", self.out, self.model, *words
        )

    def assert_gives(self, expected, *inputs, flags=""):
        run = self.run_on(0, inputs, flags)
        np.testing.assert_array_equal(np.load(self.out / "output_0.npy"), expected)
        return run

    def assert_refused(self, inputs, *causes, flags=""):
        self.assert_one_line(self.run_on(2, inputs, flags), *causes)

    def as_torchscript(self):
        """Which declares neither shapes nor dtypes."""
        script = self.folder / "model.pt"
        shapes = "--shape 1,2,4,3 --shape 1,2,4,3"
        self.lockstep(0, f"convert {shapes}", self.model, script)
        self.model = script

    def test_every_version_and_order_of_npy(self):
        forms = (A.astype(">f4"), np.asfortranarray(A), np.asfortranarray(A, ">f4"))
        for major, array in enumerate(forms, start=1):
            write = np.lib.format.write_array
            path = self.saved("é=1.NPY", array, save=write, version=(major, 0))
            self.assert_gives(A - B, path, self.b)

    def test_inputs_by_name(self):
        self.assert_gives(B - A, f"right={self.a}", f"left={self.b}")
        self.assert_gives(B - A, f"right={self.a}", self.b)
        both = [f"left={self.a}", f"right={self.b}"]
        self.assert_refused([both[0], f"rigth={self.b}"], 'input 1 ("right")', "rigth")
        self.assert_refused([*both, f"c={self.a}"], 'no input "c"', '"left", "right"')
        self.assert_refused([*both, both[0]], '"left" is given twice')
        self.assert_refused([*both, self.a], "a.npy", "one too many")
        self.assert_refused([self.a], 'nothing was given for input 1 ("right")')

    def test_shapes_by_name(self):
        words = "show --shape right=1,2,4,3 --shape left=5x2x4x3"
        self.assertIn(
            "f32[5, 2, 4, 3] = sub", self.lockstep(0, words, self.model).stdout
        )

    def test_archives(self):
        for save in (np.savez, np.savez_compressed):
            self.assert_gives(B - A, self.saved("x.NPZ", save=save, right=A, left=B))
        self.assert_gives(A - B, self.saved("x.npz", A, B, save=np.savez))
        more = self.saved("x.npz", save=np.savez, left=A, labels=A, right=B)
        self.assertIn('No input takes "labels"', self.assert_gives(A - B, more).stderr)
        self.assert_gives(B - B, f"right={more}", self.b)
        wrong = self.saved("x.npz", save=np.savez, x=A, y=B)
        self.assert_refused([wrong], 'input 0 ("left")', '"x", "y"')

    def test_a_lone_array_may_have_any_key(self):
        self.model.write_bytes(onnx_model(b"Neg", [b"x"], shape=A.shape))
        self.assert_gives(-A, self.saved("x.npz", save=np.savez, image=A))

    def test_damaged_archives(self):
        path = self.saved("x.npz", A, B, save=np.savez)
        whole = path.read_bytes()
        for damaged in (whole[:-30], whole.replace(B.tobytes(), A.tobytes())):
            path.write_bytes(damaged)
            self.assert_refused([path], "x.npz", "truncated or corrupt")
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x/data.pkl", "")
        self.assert_refused([path], "data.pkl", "numpy.savez")
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("left.npy", "")
            archive.getinfo("left.npy").file_size = 1 << 40
        self.assert_refused([path], "limit of 2 GiB")

    def test_raw_bytes_take_the_type_of_their_input(self):
        three = np.concatenate([A, B, A])
        self.assert_gives(three - B, self.raw("a.BIN", three), self.raw("b.raw", B))
        cut = self.raw("cut.bin", A.ravel()[1:])
        self.assert_refused([cut, self.b], "cut.bin", "92 bytes", "f32[1, 2, 4, 3]")
        cut.write_text("version https://git-lfs.github.com/spec/v1\n")
        self.assert_refused([cut, self.b], "git lfs pull")

    def test_raw_bytes_need_a_shape_if_the_model_has_none(self):
        self.as_torchscript()
        a = self.raw("a.bin", A)
        self.assert_refused([a, self.b], "a.bin", "--shape")
        self.assert_gives(A - B, a, self.b, flags="--shape 1,2,4,3")

    def test_f64_for_f32_names_both_and_the_fix(self):
        wide = self.saved("wide.npy", A.astype(float))
        fix = "astype('float32')"
        self.assert_refused([wide, self.b], "wide.npy", "f64[1, 2", "f32[1, 2", fix)
        self.model.write_bytes(onnx_model(b"MatMul", [b"x", b"z"], shape=(2, 2)))
        narrow = self.saved("narrow.npy", np.eye(2, dtype=np.float32))
        self.assert_refused([self.raw("wide.bin", np.eye(2)), narrow], "f32[2, 2]", fix)
        self.lockstep(0, "convert", self.model, self.folder / "model.pt")
        self.model = self.folder / "model.pt"
        self.assert_refused([self.saved("wide.npy", np.eye(2)), narrow], "f64", fix)

    def test_another_layout_names_both_and_the_fix(self):
        self.lockstep(
            0,
            "convert --shape 1,2,4,3 --shape 1,2,4,3",
            self.model,
            self.folder / "m.lsir",
        )
        for name in ("model.ONNX", "m.lsir"):
            self.model = self.folder / name
            for array, cause, fix in (
                (A.transpose(0, 3, 1, 2), "NCHW for NHWC", "x.transpose(0, 2, 3, 1)"),
                (A.transpose(0, 2, 3, 1), "NHWC for NCHW", "x.transpose(0, 3, 1, 2)"),
                (A[0].transpose(2, 0, 1), "NCHW", "x[None].transpose(0, 2, 3, 1)"),
                (A[0], "batch axis", "x[None]"),
            ):
                inputs = [self.saved("x.npy", array), self.b]
                self.assert_refused(inputs, list(array.shape), "2, 4, 3]", cause, fix)

    def test_a_case_folder_may_hold_any_of_them(self):
        self.saved("input_0.NPY", A)
        self.raw("input_1.bin", B)
        self.raw("output_0.BIN", A - B)
        self.lockstep(0, "check --out", self.out, self.folder)
        self.raw("output_0.BIN", A + B)
        run = self.lockstep(1, "check --out", self.out, self.folder)
        self.assertIn("output_0.BIN", run.stdout)

    def test_a_stored_output_near_zero_is_held_to_the_size_of_the_others(self):
        self.saved("input_0.npy", A)
        self.saved("input_1.npy", 0 * B)
        for status, error in ((0, 1e-7 * A.mean()), (1, 1e-5 * A.mean())):
            self.saved("output_0.npy", A + np.float32(error))
            self.lockstep(status, "check --out", self.out, self.folder)


if __name__ == "__main__":
    unittest.main()
