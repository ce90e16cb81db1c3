"""Lists the networks (backbones) that a model can be built on, and says where their files are."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

BUNDLED = Path(__file__).parents[1] / "bundled"


@dataclass(frozen=True)
class Checkpoint:
    """A network's published PyTorch weights on Hugging Face."""

    repository: str
    revision: str
    sha256: str

    @property
    def bundled(self) -> Path:
        """The path of these weights in the package. Only the smallest network's exist there."""
        return BUNDLED / "networks" / f"{Path(self.repository).name}.safetensors"


@dataclass(frozen=True)
class Backbone:
    """A network that turns a photo into features: its published weights and its input's size."""

    checkpoint: Checkpoint | None
    """Its published weights, or None if it is trained from scratch."""
    top: str
    """The first layer that fine-tuning changes."""
    side: int = 224
    splits_at_top: bool = False
    """Whether its features depend only on the tokens that enter `top`, which can then be cached."""

    @property
    def download(self) -> Checkpoint | None:
        """The checkpoint that must be fetched to use the published weights, if any."""
        return self.checkpoint if self.checkpoint and not self.checkpoint.bundled.exists() else None


BACKBONES = {
    "densenet121": Backbone(
        Checkpoint(
            "timm/densenet121.ra_in1k",
            "92007b6200e0b4a4fe68cb4e3947022a928aaaae",
            "eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10",
        ),
        top="features.denseblock4.denselayer1.norm1",
    ),
    "dinov2_small": Backbone(
        Checkpoint(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ),
        top="encoder.layer.9.norm1",
        splits_at_top=True,
    ),
    "efficientnet_b0": Backbone(
        Checkpoint(
            "timm/efficientnet_b0.ra_in1k",
            "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
            "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
        ),
        top="blocks.5.1.conv_pw",
    ),
    "efficientnet_v2_m": Backbone(
        Checkpoint(
            "timm/tf_efficientnetv2_m.in21k_ft_in1k",
            "631698f40fee81ab20478c0724337f1b21c06b28",
            "89f0067e609fbbc103098d5b033fdd093a59076fb5ecb06bcbab63d1e9ccb64b",
        ),
        top="blocks.6.0.conv_pw",
    ),
    "mobilenet_v2": Backbone(
        Checkpoint(
            "timm/mobilenetv2_100.ra_in1k",
            "5afa12513b048c79b9147a5d210e9bdc50035481",
            "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        ),
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_large": Backbone(
        Checkpoint(
            "timm/mobilenetv3_large_100.ra_in1k",
            "96f46a1c52932f27492dff66c72378eb99b443a7",
            "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        ),
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_small": Backbone(
        Checkpoint(
            "timm/mobilenetv3_small_100.lamb_in1k",
            "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
            "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        ),
        top="blocks.4.1.conv_pw",
    ),
    "mosqnet_sa": Backbone(None, top="stem", side=128),
    "resnet50": Backbone(
        Checkpoint(
            "timm/resnet50.a1_in1k",
            "767268603ca0cb0bfe326fa87277f19c419566ef",
            "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        ),
        top="layer4.1.conv1",
    ),
    "siglip2_base": Backbone(
        Checkpoint(
            "google/siglip2-base-patch16-224",
            "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
            "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        ),
        top="encoder.layers.9.layer_norm1",
    ),
    "vgg16": Backbone(
        Checkpoint(
            "timm/vgg16.tv_in1k",
            "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        ),
        top="features.24",
    ),
}
# This variant has a smaller input, which halves the cost where fine detail matters little.
BACKBONES["dinov2_small_154"] = replace(BACKBONES["dinov2_small"], side=154)
# This variant is also read after its fourth block, since later blocks lose the skin's texture.
BACKBONES["dinov2_small_texture"] = replace(BACKBONES["dinov2_small"], splits_at_top=False)
# On a CPU, students train all but their first blocks, which cost much and change little.
for _side in (160, 192):
    BACKBONES[f"mobilenet_v3_large_{_side}"] = replace(
        BACKBONES["mobilenet_v3_large"], side=_side, top="blocks.2.0.conv_pw"
    )
DETECTOR = "detector"
BACKBONES[DETECTOR] = replace(BACKBONES["mobilenet_v3_small"], side=320, top="blocks.1.0.conv_pw")


# This table has the start of each graph's SHA-256, from when a model's version did not cover its
# graphs. These graphs add nothing to a version, so models keep theirs and users' audits carry on.
# Never update this table: a changed graph must give a new version.
_RELEASED_GRAPHS = {
    "densenet121": "f2351fde6cd168dd",
    "dinov2_small": "60feb29dce5858bc",
    "dinov2_small_154": "71962a4bbc9da111",
    "dinov2_small_texture": "f99d16bc3b04e958",
    "efficientnet_b0": "121ea78fe45807c1",
    "efficientnet_v2_m": "9229218266ec7920",
    "mobilenet_v2": "d72e34eecf700a3e",
    "mobilenet_v3_large": "8137a0457fc31abe",
    "mobilenet_v3_small": "06e47805a25f0578",
    "resnet50": "514e544fd4b1af2e",
    "vgg16": "6b7e43de750bc55f",
    "mosqnet_sa": "5f934ab4f3f49036",
}


@dataclass(frozen=True, eq=False)
class NetworkFiles:
    """Where one network's graph and weights are.

    Two of these are equal if their files have the same content. Models whose folders hold the same
    network therefore load it once, and share its pass over a photo.
    """

    architecture: str
    own_weights: Path | None = None
    """The file of a model's own trained weights, or None if it uses the published ones."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NetworkFiles) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    @cached_property
    def identity(self) -> str:
        """The architecture's name, followed by a digest of any changes to the released network."""
        changes = self.changed_bytes()
        return self.architecture + f"-{hashlib.sha256(changes).hexdigest()[:16]}" * bool(changes)

    @property
    def side(self) -> int:
        """The side, in pixels, of the square photo that the network takes."""
        return BACKBONES[self.architecture].side

    @property
    def is_transformer(self) -> bool:
        return self.architecture.startswith(("dinov2", "siglip2"))

    @property
    def graph(self) -> Path:
        """The path of the network's ONNX graph."""
        if self.own_weights:
            return self.own_weights.with_suffix(".onnx")
        return BUNDLED / "networks" / f"{self.architecture}.onnx"

    def changed_bytes(self) -> bytes:
        """Returns the bytes that set this network apart from the released one, for use in a digest.

        They are its own weights, if it has any, and its graph, if that was edited.
        """
        graph = self.graph.read_bytes()
        released = hashlib.sha256(graph).hexdigest()[:16] == _RELEASED_GRAPHS.get(self.architecture)
        weights = self.own_weights.read_bytes() if self.own_weights else b""
        return weights + (b"" if released else graph)
