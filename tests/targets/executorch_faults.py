"""ExecuTorch's listed faults, on programs that torch.export itself makes."""

import unittest

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from fault_test import FaultTest


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def loaded(function, inputs, xnnpack=False):
    exported = torch.export.export(Module(function), tuple(inputs))
    partitioners = [XnnpackPartitioner()] if xnnpack else None
    lowered = to_edge_transform_and_lower(exported, partitioner=partitioners)
    program = Runtime.get().load_program(lowered.to_executorch().buffer)
    return program.load_method("forward")


class Faults(FaultTest):
    def gives(self, wrong, function, *values, xnnpack=False):
        inputs = list(map(torch.tensor, values))
        actual = loaded(function, inputs, xnnpack).execute(inputs)[0]
        self.shows(actual.numpy(), wrong, function(*inputs).numpy())

    def is_refused(self, words, function, *inputs):
        loaded(function, inputs)
        with self.assertRaisesRegex(RuntimeError, words):
            loaded(function, inputs, xnnpack=True)

    def test_remainder_of_integers_has_the_sign_of_the_dividend(self):
        self.gives([-3], torch.remainder, [-3], [10])

    def test_fmod_takes_integers_through_f64(self):
        self.gives([0], torch.fmod, [2**60 + 3], [4])

    def test_add_ignores_alpha_after_one_element(self):
        self.gives([0, 1], lambda a, b: torch.add(a, b, alpha=-1), 0.0, [0.0, 1.0])

    def test_the_lowest_integer_over_minus_one_traps(self):
        inputs = [torch.tensor([-(2**63)]), torch.tensor([-1])]
        method = loaded(lambda a, b: torch.div(a, b, rounding_mode="trunc"), inputs)
        self.dies("SIGFPE", lambda: method.execute(inputs))

    def test_a_maximum_over_a_negative_axis_is_not_lowered(self):
        x = torch.ones(1, 1, 2, 2)
        self.is_refused("only supports dim", lambda x: x.max(-2, True)[0], x)

    def test_an_output_that_is_also_cloned_is_not_lowered(self):
        def function(x, low, high):
            y = x.clone().neg_()
            return y, y.clone().clamp_(low, high)

        self.is_refused("already in the inputs", function, *map(torch.ones, [1, 1, 1]))


if __name__ == "__main__":
    unittest.main()
