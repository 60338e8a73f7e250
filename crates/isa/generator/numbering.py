"""Where an instruction sits: its encoding, and its number there."""

from tablegen import Variant

# Interpolations, parameter loads and exports share one space of numbers.
PARAMETER_LOADS = 32
EXPORT = 64

# gfx1250's longer dual instructions follow the others, and its scaled products follow the packed instructions.
LONG_DUAL = 64
SCALED_WMMA = 240

SEGMENTS = ["Flat", "Scratch", "Global"]


def scalar(variant: Variant) -> tuple[str, int]:
    match variant.field(23, 7):
        case 0x7D:
            return "Sop1", variant.field(8, 8)
        case 0x7E:
            return "Sopc", variant.field(16, 7)
        case 0x7F:
            return "Sopp", variant.field(16, 7)
        case number if number >= 0x60:
            return "Sopk", number - 0x60
        case number:
            return "Sop2", number


def short_vector(variant: Variant) -> tuple[str, int]:
    match variant.field(25, 6):
        case 0x3F:
            return "Vop1", variant.field(9, 8)
        case 0x3E:
            return "Vopc", variant.field(17, 8)
        case number:
            return "Vop2", number


def long_vector(variant: Variant, generation: int) -> tuple[str, int]:
    """VOP3 forms of the short encodings are filed under those."""
    number = variant.field(16, 10)
    first_vop1 = 0x140 if generation == 9 else 0x180
    if number < 0x100:
        return "Vopc", number
    if number < 0x140:
        return "Vop2", number - 0x100
    if first_vop1 <= number < first_vop1 + 0x80:
        return "Vop1", number - first_vop1
    return "Vop3", number


def memory(variant: Variant, generation: int) -> tuple[str, int]:
    record, field = variant.record, variant.field
    if record["SMRD"]:
        return "Smem", field(13 if generation == 12 else 18, 8)
    if record["DS"]:
        return "Ds", field(17 if generation == 9 else 18, 8)
    if record["FLAT"]:
        segment = SEGMENTS[field({11: 16, 12: 24}.get(generation, 14), 2)]
        return segment, field(14, 8) if generation == 12 else field(18, 7)
    if record["MUBUF"]:
        return "Buffer", field(14, 8) if generation == 12 else field(18, 7 if generation == 9 else 8)
    if record["MTBUF"]:
        return "TypedBuffer", {10: field(16, 3) | field(53, 1) << 3, 12: field(14, 4)}.get(generation, field(15, 4))
    return "Image", {11: field(18, 8), 12: field(14, 8)}.get(generation, field(18, 7) | field(0, 1) << 7)


def locate(variant: Variant, generation: int) -> tuple[str, int]:
    record, classes = variant.record, variant.record["!superclasses"]
    if variant.field(31, 1) == 0 and "VOP3PXe" not in classes:
        return short_vector(variant)
    if variant.field(30, 2) == 2:
        return scalar(variant)
    if "VOPD_Base" in classes:
        return "Vopd", LONG_DUAL + variant.field(12, 6) if "VOPD3e" in classes else variant.field(17, 5)
    if "VOP3PX2e" in classes:
        return "Vop3p", SCALED_WMMA + (variant.field(17, 1) << 1 | variant.field(87, 1))
    if "VOP3PXe" in classes:
        return "Vop3p", 128 + variant.field(80, 7)
    if "EXPCommon" in classes:
        return "Graphics", EXPORT
    if "DSDIR_Common" in classes:
        return "Graphics", PARAMETER_LOADS + variant.field(20, 2)
    if "VINTRPCommon" in classes or "VINTERP_Real" in classes:
        return "Graphics", variant.field(16, 2 if generation < 11 else 5)
    if variant.field(23, 9) == 0x1A7 if generation == 9 else variant.field(24, 8) == 0xCC:
        return "Vop3p", variant.field(16, 7 if generation == 9 else 8)
    if record["VALU"] and variant.field(26, 6) == (0x34 if generation == 9 else 0x35) and not record["VIMAGE"]:
        return long_vector(variant, generation)
    return memory(variant, generation)
