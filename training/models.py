"""The three networks, and their files. Each takes pictures as batch × 3 × rows × columns."""

from io import BytesIO
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

Pair = int | tuple[int, int]
# A blank and the 95 printable characters, and then the four ways in which a line may be flipped.
CHARACTERS, FLIPS = 96, 4


def layer(
    before: int, after: int, size: Pair = 3, stride: Pair = 1, padding: Pair = 1, dilation: Pair = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def along(channels: int, dilation: int) -> nn.Sequential:
    return layer(channels, channels, (1, 3), padding=(0, dilation), dilation=(1, dilation))


class Added(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Finder(nn.Module):
    """Gives the four values of `samples.PAGE` for each of the four cells in a square of 8 × 8 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(layer(3, 24, 4, 4, 0), layer(24, 32, stride=2), layer(32, 32))
        wide = [Added(layer(48, 48, padding=(1, reach), dilation=(1, reach))) for reach in (1, 2)]
        self.far = nn.Sequential(layer(32, 48, stride=2), *wide, nn.Conv2d(48, 128, 1), nn.PixelShuffle(2))
        self.head = nn.Sequential(layer(32, 32), nn.Conv2d(32, 16, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        near = self.near(pictures)
        return self.head(near + self.far(near))


class Skimmer(nn.Sequential):
    """Reads quickly, to tell which lines are worth the reader's time. Both give scores for every fourth column."""

    def __init__(self) -> None:
        super().__init__(
            layer(3, 24, 4, 2),
            layer(24, 48, stride=2),
            Added(layer(48, 48)),
            layer(48, 64, stride=(2, 1)),
            Added(layer(64, 64)),
            layer(64, 128, (4, 1), padding=0),
            Added(along(128, 1)),
            Added(along(128, 3)),
            nn.Conv2d(128, CHARACTERS + FLIPS, 1),
        )


class Reader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            layer(3, 48, 4, 2),
            Added(layer(48, 48)),
            layer(48, 96, stride=2),
            Added(layer(96, 96), layer(96, 96)),
            layer(96, 128, stride=(2, 1)),
            Added(layer(128, 128), layer(128, 128)),
            layer(128, 256, (4, 1), padding=0),
            Added(along(256, 1)),
            Added(along(256, 2)),
        )
        self.context = nn.GRU(256, 128, bidirectional=True)
        self.head = nn.Sequential(layer(512, 256, 1, padding=0), nn.Conv2d(256, CHARACTERS + FLIPS, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        shapes = self.shapes(pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            context = self.context(shapes.squeeze(2).permute(2, 0, 1).float().contiguous())[0]
        return self.head(torch.cat([shapes, context.permute(1, 2, 0).unsqueeze(2).to(shapes.dtype)], 1))


def export(model: nn.Module, path: Path) -> None:
    """Writes an ONNX file whose weights take 16 bits each."""
    file, sizes = BytesIO(), {3: "columns"} | ({2: "rows"} if isinstance(model, Finder) else {})
    torch.onnx.export(
        model.float().cpu().eval(),
        (torch.zeros(1, 3, 32, 64),),
        file,
        input_names=["picture"],
        output_names=["scores"],
        dynamic_axes={"picture": sizes},
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load_from_string(file.getvalue())
    for weights in exported.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            name, halves = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halves, f"{name}.half"))
            exported.graph.node.insert(
                0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
    onnx.save(exported, path)
