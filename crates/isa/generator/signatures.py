"""An opcode's operands and traits, in the words of `signature.rs`."""

import re
from dataclasses import dataclass, field

from tablegen import Record, Variant

ABSENT = "Absent"

# Slots by the last word of LLVM's operand type.
VALUE_TYPES = {
    "KIMM16": "Constant16",
    "KIMM32": "Constant32",
    "KIMM64": "Constant64",
    "INT16": "I16",
    "FP16": "F16",
    "BF16": "Bf16",
    "V2INT16": "PackedI16",
    "V2FP16": "PackedF16",
    "SPLAT": "PackedF16",
    "V2BF16": "PackedBf16",
    "FP32": "F32",
    "FP64": "F64",
}

# How SOPP, SOPK and a few others write their immediate, by LLVM's operand type.
NOTATIONS = {
    "s16imm": "Hex",
    "u16imm": "Hex",
    "i16imm": "Number",
    "i8imm": "Number",
    "i32imm": "Number",
    "SOPPBrTarget": "Branch",
    "Endpgm": "Optional",
    "hwreg": "HardwareRegister",
    "SendMsg": "Message",
    "GPRIdxMode": "IndexMode",
    "SWaitCnt": "Counters",
    "VersionImm": "Version",
    "DepCtr": "Dependencies",
    "SDelayALU": "Delay",
}

# Traits by the operand that shows them.
PRINTED_TRAITS = {
    "op_sel": "OP_SEL",
    "op_sel_hi": "OP_SEL_HI",
    "bitop3": "TRUTH_TABLE",
    "byte_sel": "BYTE_SEL",
    "index_key_8bit": "INDEX_KEY",
    "index_key_16bit": "INDEX_KEY",
    "index_key_32bit": "INDEX_KEY",
    "scale_sel": "SCALE_SEL",
    "matrix_a_reuse": "REUSES",
    "matrix_a_scale": "SCALES",
    "cbsz": "MATRIX",
    "attr": "INTERPOLATES",
    "offset0": "TWO_OFFSETS",
}

# Traits by the flag of LLVM's image opcode.
IMAGE_TRAITS = {
    "Atomic": "ATOMIC",
    "Gather4": "GATHERS",
    "MSAA": "GATHERS",
    "Gradients": "GRADIENTS",
    "G16": "G16",
    "Coordinates": "COORDINATES",
    "LodOrClampOrMip": "LOD",
    "BVH": "RAY",
}

ACCUMULATES = re.compile(r"[sv]_(pk_)?f?mac_|v_dot\d(c|acc)_|v_cvt_pkaccum")


@dataclass
class Signature:
    dst: str = ABSENT
    src: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        src = list(self.src)
        while src[-1:] == [ABSENT]:
            src.pop()
        return f"({', '.join(src)}) -> {self.dst}, [{' '.join(sorted(self.traits))}]"


def dwords(variant: Variant, name: str) -> int:
    operand = variant.operands().get(name)
    if operand is None:
        return 0
    registers = variant.register_class(operand)
    bits = re.search(r"_(\d+)", registers["!name"])
    return max(1, int(bits[1]) // 32) if bits else 1


def bits(count: int) -> str:
    return f"Bits({count})" if count else ABSENT


def slot(variant: Variant, name: str) -> str:
    operands = variant.operands()
    operand = operands[name]
    registers = variant.register_class(operand)["!name"]
    if operand["!name"] in NOTATIONS:
        return f"Immediate({NOTATIONS[operand['!name']]})"
    if re.match(r"SReg_1(_|$)", registers):
        return "Mask"
    if registers == "AGPR_32":
        return "Agpr"
    if name == "vdst" and registers.startswith("SReg"):
        return "Sgpr"
    value = VALUE_TYPES.get(operand.get("OperandType", "").split("_")[-1])
    modifiers = operands.get(f"{name}_modifiers", {}).get("PrintMethod", "")
    if re.match(r"(VS|VGPR)_16", registers):
        return f"Half{value or 'I16'}"
    if dwords(variant, name) == 1 and "FPInputMods" in modifiers:
        return value or "F32"
    if value == "Constant64" or value and dwords(variant, name) == (2 if value == "F64" else 1):
        return value
    return bits(dwords(variant, name))


def printed(variant: Variant, pattern: str) -> list[str]:
    """The operands that match, in the order of the instruction's text."""
    names = (name.removesuffix("_modifiers") for name in re.findall(r"\$(\w+)", variant.record["AsmString"]))
    return [name for name in dict.fromkeys(names) if re.fullmatch(pattern, name)]


def arithmetic(variant: Variant, mnemonic: str, suffix: str = "") -> Signature:
    results = printed(variant, f"[vs]dst{suffix}")
    src = [slot(variant, name) for name in printed(variant, rf"v?src\d{suffix}|imm|idx|simm16")]
    signature = Signature(slot(variant, results[0]) if results else ABSENT, src)
    if ACCUMULATES.match(mnemonic) or re.match("v_s(mf|wm)mac", mnemonic):
        src.insert(2, "Tied")
    if mnemonic.startswith("v_div_fmas"):
        src.append("Vcc")
    if len(results) == 2:
        signature.traits.add("CARRY")
    return signature


def vector(variants: list[Variant]) -> Signature:
    """The VOP3 form, where there is one, names every operand."""
    full = next((v for v in variants if v.field(31, 1)), variants[0])
    if "f8f6f4" in full.mnemonic:
        full = max(variants, key=lambda v: dwords(v, "src0") + dwords(v, "src1"))
    signature = arithmetic(full, full.mnemonic)
    if "f8f6f4" in full.mnemonic:
        signature.traits.add("MIXED_FORMATS")
    for variant in variants:
        names_dst = variant.operands().get("vdst", variant.operands().get("sdst", {})).get("PrintMethod")
        if re.match(r"\w+{?_e(32|64)", variant.record["AsmString"]) or (
            not variant.record.get("IsSingle")
            and (names_dst == "printVOPDst" or "VOPC_Real" in variant.record["!superclasses"])
        ):
            signature.traits.add("SUFFIX")
    return signature


def spread(signature: Signature, wave64: Signature) -> None:
    """Marks the matrices that take half as many registers when there are twice as many lanes."""
    slots = zip([signature.dst, *signature.src], [wave64.dst, *wave64.src], strict=True)
    signature.dst, *signature.src = (own if own == other else own.replace("Bits", "Spread") for own, other in slots)


def dual(variant: Variant, side: str = "Y") -> tuple[str, Signature]:
    """One half of VOPD. The second can hold nearly every opcode of the first."""
    text = variant.record["AsmString"].split(":: ")["XY".index(side)].replace("_dual", "")
    half = Variant({**variant.record, "AsmString": text}, variant.records)
    signature = arithmetic(half, half.mnemonic, side)
    if half.mnemonic == "v_cndmask_b32":
        signature.src[2:] = ["Mask"]
    if half.prints("bitop3"):
        signature.traits.add("TRUTH_TABLE")
    if variant.inherits("VOPD3e"):
        signature.traits.add("LONG_DUAL")
    return half.mnemonic, signature


def scalar_constant(variant: Variant) -> Signature:
    """SOPK's register may be read, written or both."""
    register = bits(dwords(variant, "sdst"))
    written = "sdst" in variant.operands("OutOperandList")
    read = {"sdst", "src0", "vdst"} & variant.operands("InOperandList").keys()
    source = "Constant32" if variant.prints("imm") else register if read else ABSENT
    return Signature(register if written else ABSENT, [source, slot(variant, "simm16")])


def narrowest(variants: list[Variant], name: str, where: str) -> int:
    """The size of an operand without the extra dword of `tfe`."""
    return min((dwords(v, name) for v in variants if name in v.operands(where)), default=0)


def memory(encoding: str, variants: list[Variant]) -> Signature:
    first = variants[0]

    def result(name: str) -> int:
        return narrowest(variants, name, "OutOperandList")

    def source(name: str) -> str:
        return bits(narrowest(variants, name, "InOperandList"))

    if encoding == "Ds":
        return Signature(bits(result("vdst")), [bits(dwords(first, first.operand_at(i))) for i in (32, 40, 48)])
    if encoding == "Smem":
        data = slot(first, "sdata") if first.prints("sdata") else source("sdata")
        offset = bits(int(any(v.prints("offset") for v in variants)))
        signature = Signature(bits(result("sdst")), [source("sbase"), data, offset])
    elif encoding.endswith("Buffer"):
        signature = Signature(bits(result("vdata")), [ABSENT, source("vdata"), source("srsrc"), source("soffset")])
    else:
        scalar_address = bits(max(dwords(v, "saddr") for v in variants))
        vector_address = bits(max(dwords(v, "vaddr") for v in variants))
        signature = Signature(bits(result("vdst")), [vector_address, source("vdata"), scalar_address])
    if "atomic" in first.mnemonic:
        signature.traits.add("ATOMIC")
    if "cmpswap" in first.mnemonic:
        signature.dst = bits(2 if re.search("x2|64", first.mnemonic) else 1)
    if "_lds_" in first.mnemonic:
        signature.traits.add("LDS")
    if "_async_" in first.mnemonic:
        signature.src = [signature.src[0], ABSENT, signature.src[2], bits(1)]
    return signature


def image(variant: Variant) -> Signature:
    """The first source counts the address dwords that come before the coordinates."""
    base: Record = variant.records[variant.record["BaseOpcode"]["def"]]
    extra_arguments = sum(bit << i for i, bit in enumerate(base["NumExtraArgs"]))
    descriptor = dwords(variant, "srsrc") or dwords(variant, "rsrc")
    src = [extra_arguments, base["Store"] or base["Atomic"], descriptor, 4 * base["Sampler"]]
    dst = dwords(variant, "vdata") if base["BVH"] else not base["Store"]
    traits = {trait for flag, trait in IMAGE_TRAITS.items() if base[flag]}
    if base["AtomicX2"]:
        traits.add("COMPARES")
    return Signature(bits(int(dst)), [bits(count) for count in src], traits)


def describe(encoding: str, variants: list[Variant]) -> tuple[str, Signature]:
    """The mnemonic and signature of the opcode that these records encode."""
    first = variants[0]
    if encoding == "Vopd":
        return dual(first)
    variants = [variant for variant in variants if variant.mnemonic == first.mnemonic]
    if encoding == "Graphics" or first.prints("attr"):
        signature = Signature()
    elif encoding == "Image" and first.mnemonic.startswith("tensor_"):
        signature = Signature(ABSENT, [bits(count) for count in (4, 8, 4, 4)], {"TENSOR"})
    elif encoding == "Image":
        signature = image(next(v for v in variants if "nortn" not in v.record["!name"]))
    elif encoding == "Sopk":
        signature = scalar_constant(first)
    elif encoding.startswith("Sop"):
        signature = arithmetic(next((v for v in variants if " m0" not in v.record["AsmString"]), first), first.mnemonic)
    elif encoding.startswith("Vop"):
        signature = vector([v for v in variants if v.namespace == first.namespace])
        for wide in (v for v in variants if v.namespace.endswith("W64")):
            spread(signature, vector([wide]))
    else:
        signature = memory(encoding, [v for v in variants if not v.namespace.endswith("W64")])
        if any(v.namespace.endswith("W64") for v in variants):
            signature.dst = signature.dst.replace("Bits", "Spread")
    if encoding != "Graphics":
        signature.traits |= {trait for name, trait in PRINTED_TRAITS.items() if any(v.prints(name) for v in variants)}
    return first.mnemonic, signature
