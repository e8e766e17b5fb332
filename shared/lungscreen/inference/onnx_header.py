"""What an ONNX file declares about itself. Screening does not install the onnx package, so its protobuf is walked."""

from collections import defaultdict
from dataclasses import dataclass

# Field numbers in onnx.proto.
MODEL_GRAPH = 7
MODEL_METADATA = 14
GRAPH_INITIALIZER = 5
GRAPH_INPUT = 11
GRAPH_OUTPUT = 12
INITIALIZER_NAME = 8
VALUE_NAME = 1
VALUE_TYPE = 2
TYPE_TENSOR = 1
TENSOR_ELEMENT = 1
TENSOR_SHAPE = 2
SHAPE_DIMENSION = 1
DIMENSION_SIZE = 1
ENTRY_KEY = 1
ENTRY_VALUE = 2
ELEMENT_TYPES = {1: "float32", 2: "uint8"}

VARINT = 0
DELIMITED = 2
FIXED_BYTES = {1: 8, 5: 4}  # by wire type


@dataclass(frozen=True)
class Tensor:
    """The shape includes the batch axis; -1 is any size."""

    name: str
    element_type: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.element_type} {list(self.shape)}"


@dataclass(frozen=True)
class Header:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    metadata: dict[str, str]


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, data[index + 1 :]
    raise ValueError("a number has no end")


class _Message:
    def __init__(self, data: memoryview) -> None:
        self.numbers: dict[int, int] = {}
        self._parts: dict[int, list[memoryview]] = defaultdict(list)
        while data:
            tag, data = _varint(data)
            field, wire_type = divmod(tag, 8)
            if wire_type == VARINT:
                self.numbers[field], data = _varint(data)
                continue
            length, data = _varint(data) if wire_type == DELIMITED else (FIXED_BYTES.get(wire_type, -1), data)
            if not field or not 0 <= length <= len(data):
                raise ValueError("a field is damaged or cut off")
            self._parts[field].append(data[:length])
            data = data[length:]

    def each(self, field: int) -> list["_Message"]:
        return [_Message(part) for part in self._parts[field]]

    def one(self, field: int) -> "_Message":
        if not self._parts[field]:
            raise ValueError("a field is missing")
        return _Message(self._parts[field][-1])

    def text(self, field: int) -> str:
        return b"".join(self._parts[field]).decode()


def _tensor(value: _Message) -> Tensor:
    tensor = value.one(VALUE_TYPE).one(TYPE_TENSOR)
    element = tensor.numbers.get(TENSOR_ELEMENT, 0)
    dimensions = tensor.one(TENSOR_SHAPE).each(SHAPE_DIMENSION)
    sizes = [dimension.numbers.get(DIMENSION_SIZE, 0) for dimension in dimensions]
    shape = tuple(size if 0 < size < 2**63 else -1 for size in sizes)
    return Tensor(value.text(VALUE_NAME), ELEMENT_TYPES.get(element, f"type {element}"), shape)


def read_header(content: bytes) -> Header:
    """Raises ValueError for anything but a whole ONNX file."""
    model = _Message(memoryview(content))
    graph = model.one(MODEL_GRAPH)
    weights = {initializer.text(INITIALIZER_NAME) for initializer in graph.each(GRAPH_INITIALIZER)}
    return Header(
        tuple(_tensor(value) for value in graph.each(GRAPH_INPUT) if value.text(VALUE_NAME) not in weights),
        tuple(_tensor(value) for value in graph.each(GRAPH_OUTPUT)),
        {entry.text(ENTRY_KEY): entry.text(ENTRY_VALUE) for entry in model.each(MODEL_METADATA)},
    )
