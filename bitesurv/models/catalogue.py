"""The networks that a model can be built on, and the checkpoints that they start from."""

from dataclasses import dataclass, replace
from pathlib import Path

BUNDLED = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class Backbone:
    repository: str | None
    """On Hugging Face. None for a network that is trained from nothing."""
    sha256: str | None
    top: str
    """The first layer that fine-tuning changes."""
    side: int = 224
    splits_at_top: bool = False
    """Its features follow from the tokens that enter `top`, so those can be cached."""

    @property
    def bundled_weights(self) -> Path:
        """The package holds only those that the default models need."""
        return BUNDLED / "networks" / f"{Path(str(self.repository)).name}.safetensors"


BACKBONES = {
    "densenet121": Backbone(
        "timm/densenet121.ra_in1k",
        "eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10",
        top="features.denseblock4.denselayer1.norm1",
    ),
    "dinov2_small": Backbone(
        "facebook/dinov2-small",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        top="encoder.layer.9.norm1",
        splits_at_top=True,
    ),
    "efficientnet_b0": Backbone(
        "timm/efficientnet_b0.ra_in1k",
        "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
        top="blocks.5.1.conv_pw",
    ),
    "efficientnet_v2_m": Backbone(
        "timm/tf_efficientnetv2_m.in21k_ft_in1k",
        "89f0067e609fbbc103098d5b033fdd093a59076fb5ecb06bcbab63d1e9ccb64b",
        top="blocks.6.0.conv_pw",
    ),
    "mobilenet_v2": Backbone(
        "timm/mobilenetv2_100.ra_in1k",
        "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_large": Backbone(
        "timm/mobilenetv3_large_100.ra_in1k",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        top="blocks.5.1.conv_pw",
    ),
    "mobilenet_v3_small": Backbone(
        "timm/mobilenetv3_small_100.lamb_in1k",
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        top="blocks.4.1.conv_pw",
    ),
    "mosqnet_sa": Backbone(None, None, top="stem", side=128),
    "resnet50": Backbone(
        "timm/resnet50.a1_in1k",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        top="layer4.1.conv1",
    ),
    "vgg16": Backbone(
        "timm/vgg16.tv_in1k",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        top="features.24",
    ),
}
# Half the cost, for photos whose fine detail tells little. It shares the weights of the larger.
BACKBONES["dinov2_small_154"] = replace(BACKBONES["dinov2_small"], side=154)
# The same weights, read after the fourth block too: skin's texture is gone from the later ones.
BACKBONES["dinov2_small_texture"] = replace(BACKBONES["dinov2_small"], splits_at_top=False)
