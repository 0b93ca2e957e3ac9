"""Tiny ONNX models, put together without Lockstep or ONNX."""

from collections import defaultdict


def varint(number):
    return (
        bytes([number])
        if number < 0x80
        else bytes([number & 0x7F | 0x80]) + varint(number >> 7)
    )


def field(number, payload):
    """Of a Protocol Buffers message."""
    is_number = isinstance(payload, int)
    rest = payload if is_number else len(payload)
    key = varint(number << 3 | (0 if is_number else 2))
    return key + varint(rest) + (b"" if is_number else payload)


# For a weight that is in w.bin.
EXTERNAL = field(13, field(1, b"location") + field(2, b"w.bin")) + field(14, 1)


def onnx_graph(nodes, inputs, shape=(2,), element_type=1, weight=None):
    """All has one type, f32 by default; a name is an open size. The output is y.

    A node is its operator, its operands, its result, and any further fields. The weight is w.
    """
    sizes = b"".join(field(1, field(1 if isinstance(n, int) else 2, n)) for n in shape)
    tensor = field(2, field(1, field(1, element_type) + field(2, sizes)))
    graph = b""
    for operator, operands, result, *more in nodes:
        node = b"".join(field(1, name) for name in operands) + field(2, result)
        graph += field(1, node + field(4, operator) + b"".join(more))
    graph += field(2, b"g")
    if weight is not None:
        sizes = b"".join(field(1, n) for n in shape)
        graph += field(5, sizes + field(2, element_type) + field(8, b"w") + weight)
    graph += b"".join(field(11, field(1, name) + tensor) for name in inputs)
    graph += field(12, field(1, b"y") + tensor)
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


def onnx_model(operator, operands, weight=b"", shape=(2,), element_type=1):
    """Of one node. The operand w is the weight, and the others are inputs."""
    inputs = [name for name in operands if name != b"w"]
    weight = weight if b"w" in operands else None
    return onnx_graph([(operator, operands, b"y")], inputs, shape, element_type, weight)


def fields_of(message):
    """Each field's values by its number. It knows only varints and payloads with a length."""
    at, fields = 0, defaultdict(list)

    def take():
        nonlocal at
        value = shift = 0
        while True:
            value |= (message[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 0x80:
                return value

    while at < len(message):
        key, value = take(), take()
        if key & 7 == 2:
            value, at = message[at : at + value], at + value
        fields[key >> 3].append(value)
    return fields
