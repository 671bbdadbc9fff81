"""The paper's equations, layer by layer, in float32: test oracle and speed baseline.

Every layer is one stock PyTorch module on (bodies, channels, frames, joints) tensors, and the
parameters carry the names of the authors' checkpoints. It shares no code with ``mmaff_ext``.
Keep it as it is: neither tune it nor slow it.
"""

import math
from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

BODY_WIDTHS = (64, 64, 64, 64, 128, 128, 128, 256, 256, 256)
LIMB_WIDTHS = (64, 64, 128, 128, 128, 256, 256, 256)
ADAPTIVE_KERNEL = {64: 3, 128: 5, 256: 5}
ADAPTIVE_DILATION = {64: 2, 128: 2, 256: 3}


def pointwise(c_in: int, c_out: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(c_in, c_out, 1, stride=(stride, 1)), nn.BatchNorm2d(c_out)]


def temporal(c_in: int, c_out: int, kernel: int, stride: int, dilation: int = 1) -> nn.Module:
    padding = dilation * (kernel - 1) // 2
    conv = nn.Conv2d(c_in, c_out, (kernel, 1), (stride, 1), (padding, 0), (dilation, 1))
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(c_out)))


class Subset(nn.Module):
    """One term of SAGC's sum (Eq. 2-4)."""

    def __init__(self, c_in: int, c_out: int, rank: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(c_in, rank, 1)  # phi
        self.conv2 = nn.Conv2d(c_in, rank, 1)  # psi
        self.conv3 = nn.Conv2d(c_in, c_out, 1)  # theta
        self.conv4 = nn.Conv2d(rank, c_out, 1)  # sigma

    def forward(self, x: Tensor, graph: Tensor, beta: Tensor) -> Tensor:
        a = self.conv1(x).mean(dim=2)
        b = self.conv2(x).mean(dim=2)
        q = self.conv4(torch.tanh(a[:, :, :, None] - b[:, :, None, :]))
        return torch.einsum('bcuv,bctv->bctu', beta * q + graph, self.conv3(x))


class SAGC(nn.Module):
    def __init__(self, c_in: int, c_out: int, graph: Tensor, first: bool) -> None:
        super().__init__()
        self.PA = nn.Parameter(graph.clone())
        self.alpha = nn.Parameter(torch.zeros(1))
        self.convs = nn.ModuleList(Subset(c_in, c_out, 8 if first else c_in // 8) for _ in graph)
        self.down = nn.Identity() if c_in == c_out else nn.Sequential(*pointwise(c_in, c_out))
        self.bn = nn.BatchNorm2d(c_out)

    def forward(self, x: Tensor) -> Tensor:
        y = self.convs[0](x, self.PA[0], self.alpha)
        for p in range(1, len(self.convs)):
            y = y + self.convs[p](x, self.PA[p], self.alpha)
        return torch.relu_(self.bn(y).add_(self.down(x)))


class Gate(nn.Module):
    """M of Eq. 7."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.local_att = nn.Sequential(*pointwise(c, c), nn.ReLU(inplace=True), *pointwise(c, c))
        self.global_att = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), *pointwise(c, c), nn.ReLU(inplace=True), *pointwise(c, c)
        )

    def forward(self, z: Tensor) -> Tensor:
        return torch.sigmoid(self.local_att(z) + self.global_att(z))


class TAFF(nn.Module):
    def __init__(self, c: int, stride: int, kernel: int, dilation: int, tff: str) -> None:
        super().__init__()
        self.tff = tff
        w = c // 4
        pool = nn.MaxPool2d((3, 1), (stride, 1), (1, 0))
        tails = [
            [temporal(w, w, kernel, stride)],
            [temporal(w, w, kernel, stride, dilation)],
            [pool, nn.BatchNorm2d(w)],
        ]
        self.branches = nn.ModuleList(
            nn.Sequential(*pointwise(c, w), nn.ReLU(inplace=True), *tail) for tail in tails
        )
        self.branches.append(nn.Sequential(*pointwise(c, w, stride)))
        if tff != 'none':
            self.aff = Gate(c)

    def forward(self, y: Tensor, x: Tensor | int) -> Tensor:
        x1 = torch.cat([branch(y) for branch in self.branches], dim=1)
        if self.tff == 'paper':
            m = self.aff(x + x1)
            return torch.relu_(x * m + x1 * (1 - m))
        if self.tff == 'released':
            return torch.relu_(x1 * (1 - self.aff(x1)) + x)
        return torch.relu_(x1 + x)


class Block(nn.Module):
    def __init__(
        self, c_in: int, c: int, graph: Tensor, first: bool, tff: str, adaptive: bool
    ) -> None:
        super().__init__()
        stride = 1 if first or c_in == c else 2
        kernel, dilation = (ADAPTIVE_KERNEL[c], ADAPTIVE_DILATION[c]) if adaptive else (5, 2)
        self.gcn1 = SAGC(c_in, c, graph, first)
        self.tcn1 = TAFF(c, stride, kernel, dilation, tff)
        self.residual: nn.Module | None = None
        if not first or tff == 'paper':
            self.residual = nn.Identity() if c_in == c else temporal(c_in, c, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.tcn1(self.gcn1(x), 0 if self.residual is None else self.residual(x))


class PlainMMAFF(nn.Module):
    """Maps (clips, bodies, frames, joints, channels) to logits."""

    def __init__(
        self,
        graph: Tensor,
        *,
        num_classes: int = 120,
        in_channels: int = 3,
        num_person: int = 2,
        widths: Sequence[int] = BODY_WIDTHS,
        tff: str = 'paper',
        adaptive: bool = True,
    ) -> None:
        super().__init__()
        self.data_bn = nn.BatchNorm1d(num_person * graph.shape[-1] * in_channels)
        self.layers = nn.Sequential(
            *(
                Block(c_in, c, graph.float(), i == 0, tff, adaptive)
                for i, (c_in, c) in enumerate(zip((in_channels, *widths), widths, strict=False))
            )
        )
        self.fc = nn.Linear(widths[-1], num_classes)
        nn.init.normal_(self.fc.weight, std=math.sqrt(2 / num_classes))
        for name, module in self.named_modules():
            if isinstance(module, nn.Conv2d) and '.aff.' not in name:
                assert module.bias is not None
                nn.init.kaiming_normal_(module.weight, mode='fan_out')
                nn.init.zeros_(module.bias)
            elif isinstance(module, nn.BatchNorm2d) and name.endswith('gcn1.bn'):
                nn.init.constant_(module.weight, 1e-6)
            elif isinstance(module, nn.BatchNorm2d) and '.branches.' in name:
                nn.init.normal_(module.weight, 1, 0.02)

    def forward(self, clips: Tensor) -> Tensor:
        n, m, t, v, c = clips.shape
        x = self.data_bn(clips.permute(0, 1, 3, 4, 2).reshape(n, m * v * c, t))
        x = self.layers(x.view(n * m, v, c, t).permute(0, 2, 3, 1).contiguous())
        return self.fc(x.mean(dim=(2, 3)).view(n, m, -1).mean(dim=1))
