"""Reproducers for the ONNX Runtime rows of set_aside.tsv."""

import numpy as np
from onnxruntime_model import Model

# Model pastes its opset into the list of imports.
WITH_ML = '21, "ai.onnx.ml": 3'


def logistic(x):
    return 1 / (1 + np.exp(-np.array(x)))


def one_leaf_classifier(score):
    graph = f"""(float[1,1] x) => (float[1,2] y, int64[1] label) {{
        label, y = ai.onnx.ml.TreeEnsembleClassifier<post_transform = "LOGISTIC",
            classlabels_int64s = [0, 1], nodes_modes = ["LEAF"], nodes_values = [0.0],
            nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0],
            nodes_truenodeids = [0], nodes_falsenodeids = [0], class_treeids = [0],
            class_nodeids = [0], class_ids = [0], class_weights = [{score}]>(x) }}"""
    return Model(graph, WITH_ML).run, logistic([[-score, score]])


def onnxruntime_24737():
    graph = """(float[1,1,3] x) => (float[1,1,3] y) <int64[6] pads = {0, 0, 1, 0, 0, 0}> {
        p = Pad(x, pads)  y = MaxPool<kernel_shape = [2]>(p) }"""
    return Model(graph, 19, x=[-1, -2, -3]).run, [[[0, -1, -2]]]


def onnxruntime_24340():
    graph = """(float a, float b, float[1] c) => (float[2] y) <float[1] one = {1}> {
        r = Div(one, a)  m = Mul(r, b)  y = Concat<axis = 0>(c, m) }"""
    return Model(graph, 14, a=2, b=3, c=7).run, [7, 1.5], "Ranks of input data"


def onnxruntime_10727():
    graph = """(float[1,9] x) => (float[1,N] y)
        <float[4] roi = {0, 0, 1, 0.5}, float[2] scales = {1, 2}> {
        y = Resize<mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize">(
            x, roi, scales) }"""
    # Half of the axis at twice the scale has 9 values.
    return Model(graph, 13, x=range(9)).run, [np.linspace(0, 4, 9)]


def onnxruntime_32725():
    graph = """(float[3] x) => (float[8] y) <int64[2] pads = {5, 0}> {
        y = Pad<mode = "wrap">(x, pads) }"""
    x = [11, 12, 13]
    return Model(graph, 19, x=x).run, np.pad(x, (5, 0), "wrap")


def onnxruntime_28379():
    graph = """(float[1,1,1,2] q, float[1,1,2,2] k, float[1,1,2,2] v, bool[1,2] mask)
        => (float[1,1,1,2] y) { y = Attention<softcap = 1.0>(q, k, v, mask) }"""
    # Only the first key may be seen.
    return Model(graph, 23, q=1, k=1, v=[1, 2, 30, 40], mask=[1, 0]).run, [[[[1, 2]]]]


def onnxruntime_29072():
    graph = """(float[3] x) => (float[N] y, int64[N] i) <int64[1] last = {-1}> {
        s = Shape(x)  k = Gather(s, last)  y, i = TopK(x, k) }"""
    return Model(graph, 18, x=[2, 9, 4]).run, [9, 4, 2], "K input must be"


def onnxruntime_29071():
    ones = ", ".join(["1"] * 64)
    graph = f"""(float[64] x) => (float[64] y) <bool yes = {{1}}> {{
        y = If<
            then_branch = taken () => (float[64] a) <float[64] w = {{{ones}}}> {{ a = Add(x, w) }},
            else_branch = other () => (float[64] b) {{ b = Neg(x) }}>(yes) }}"""
    return Model(graph, 18, x=2).run, [3] * 64, "HasExternalDataInMemory"


def onnxruntime_32020():
    graph = "(float[2,0] x) => (float[2,0] y) { y = LpNormalization(x) }"
    return Model(graph, 18).run, np.zeros((2, 0))


def onnxruntime_31698():
    graph = """(float[2,0] x, float[0] b) => (float[2,0] y) {
        a = Add(x, b)  y = Gelu(a) }"""
    return Model(graph, 20).run, np.zeros((2, 0))


def onnxruntime_25280():
    graph = "(int64[4] x) => (int64[4] y) { y = Sign(x) }"
    x = [3_000_000_000, 2**31, 5, -5]
    return Model(graph, 18, x=x).run, np.sign(x)


def onnxruntime_28490():
    graph = """(float[2,2] x, int64[2] lengths) => (float[2,2] y) {
        y = ReverseSequence<batch_axis = 0, time_axis = 1>(x, lengths) }"""
    return Model(graph, 18, x=[1, 2, 3, 4], lengths=[2, 0]).run, [[2, 1], [3, 4]]


def onnxruntime_28961():
    graph = """(float[2,3,2] x) => (float[2,2,2,2] y) <int64 step = {1}, int64 length = {2}> {
        y = STFT<onesided = 0>(x, step, , length) }"""
    x = np.arange(1, 13).reshape(2, 3, 2) ** 2
    model = Model(graph, 17, x=x)

    def first_signal():
        """The second one's last frame is read from beyond the input."""
        return model.run()[0]

    # The transform of two samples is their sum and their difference.
    a, b = x[0, :-1], x[0, 1:]
    return first_signal, np.stack([a + b, a - b], axis=1)


def onnxruntime_32156():
    graph = """(float[2,0] x) => (float[2,0] y) {
        y = ReduceSum<noop_with_empty_axes = 1>(x) }"""
    return Model(graph, 18).run, np.zeros((2, 0))


def onnxruntime_22557():
    graph = "(float[2] x) => (float[2] y) { y = Sigmoid(x) }"
    x = [-18, 1]
    return Model(graph, 18, x=x).run, logistic(x)


def onnxruntime_28904():
    graph = """(float[1,1,2,1] q, float[1,1,4,1] k, float[1,1,4,1] v, int64[1] filled)
        => (float[1,1,2,1] y) { y = Attention<is_causal = 1>(q, k, v, , , , filled) }"""
    # The two queries are the last of three tokens, so they average two and three values.
    return Model(graph, 24, q=1, k=1, v=[2, 4, 6, 99], filled=3).run, [[[[3], [4]]]]


def onnxruntime_27533():
    return one_leaf_classifier(0.25)


def onnxruntime_26281():
    return one_leaf_classifier(-17.5)


def onnxruntime_32575():
    graph = "(float[2] x) => (float[1] y) { y = ReduceL2(x) }"
    return Model(graph, 18, x=[3e25, 4e25]).run, [5e25]
