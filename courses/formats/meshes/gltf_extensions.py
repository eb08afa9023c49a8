"""Which extensions a glTF file may require. One that is not known could move or hide anything."""

from collections.abc import Iterable

from railgrind.common.errors import InputError
from railgrind.courses.formats.drawing import listed

_OBEYED = {
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
}
# By prefix. Each is listed, since a new one of any family might move the surface.
_WITHOUT_GEOMETRY = {
    "KHR_materials": "anisotropy clearcoat diffuse_transmission dispersion emissive_strength ior "
    "iridescence pbrSpecularGlossiness sheen specular transmission unlit variants volume",
    "KHR_texture": "basisu transform",
    "KHR_node": "hoverability selectability",
    "KHR": "animation_pointer lights_punctual techniques_webgl xmp xmp_json_ld",
    "EXT_texture": "astc avif webp",
    "EXT_lights": "ies image_based",
    "ADOBE_materials": "clearcoat_specular clearcoat_tint thin_transparency",
    "MSFT": "packing_normalRoughnessMetallic packing_occlusionRoughnessMetallic texture_dds",
}
_KNOWN = _OBEYED | {
    f"{prefix}_{name}" for prefix, names in _WITHOUT_GEOMETRY.items() for name in names.split()
}


def check_required(extensions: Iterable[str]) -> None:
    unknown = [name for name in extensions if name not in _KNOWN]
    if not unknown:
        return
    names = listed([repr(name) for name in unknown])
    raise InputError(f"requires an extension that is not read: {names}; export it without that")
