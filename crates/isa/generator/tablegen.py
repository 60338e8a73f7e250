"""Reads LLVM's description of the AMDGPU target: which instructions each architecture decodes."""

import re
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]

GFX9 = ["GFX9_DL", "GFX8", "GFX9"]
GFX11 = ["GFX11", "GFX11W64", "GFX11_FAKE16"]

# The decoder tables that LLVM tries for each architecture, in order.
NAMESPACES = {
    "gfx900": GFX9[1:],
    "gfx906": GFX9,
    "gfx908": GFX9,
    "gfx90a": ["GFX90A", *GFX9],
    "gfx942": ["GFX940", "GFX90A", *GFX9],
    "gfx950": ["GFX950", "GFX940", "GFX90A", *GFX9],
    "gfx1010": ["GFX10"],
    "gfx1011": ["GFX10"],
    "gfx1030": ["GFX10_B", "GFX10"],
    "gfx1100": GFX11,
    "gfx1150": GFX11,
    "gfx1200": ["GFX12", "GFX12W64", "GFX12_FAKE16"],
    "gfx1250": ["GFX1250", "GFX1250_FAKE16", "GFX12", "GFX12_FAKE16"],
}


def generation(architecture: str) -> int:
    return int(architecture[3:-2])


@dataclass
class Variant:
    """One of LLVM's records for an opcode: there is one for each addressing mode, operand size and the like."""

    record: Record
    records: dict[str, Record]

    @property
    def mnemonic(self) -> str:
        return re.sub(r"_(e32|e64)$", "", re.split(r"\W", self.record["AsmString"])[0])

    @property
    def namespace(self) -> str:
        return str(self.record["DecoderNamespace"])

    def prints(self, name: str) -> bool:
        return re.search(rf"\${name}\b", self.record["AsmString"]) is not None

    def inherits(self, name: str) -> bool:
        return name in self.record["!superclasses"]

    def field(self, low: int, width: int) -> int:
        """The constant bits of a range of the encoding."""
        return sum(1 << i for i, bit in enumerate(self.record["Inst"][low : low + width]) if bit == 1)

    def operand_at(self, position: int) -> str:
        """The name of the operand that holds a bit of the encoding, if any does."""
        bit = self.record["Inst"][position]
        return (bit.get("var") or "") if isinstance(bit, dict) else ""

    def operands(self, *lists: str) -> dict[str, Record]:
        """The types of the operands, by name."""
        lists = lists or ("OutOperandList", "InOperandList")
        return {name: self.records[kind["def"]] for key in lists for kind, name in self.record[key]["args"]}

    def register_class(self, operand: Record) -> Record:
        return self.records[operand["RegClass"]["def"]] if "RegClass" in operand else operand


def features(records: dict[str, Record], implied: list[Record]) -> set[str]:
    names = {feature["def"] for feature in implied}
    return names.union(*(features(records, records[name]["Implies"]) for name in names))


def holds(condition: Record, present: set[str]) -> bool:
    if condition["kind"] == "def":
        return condition["def"] in present
    values = [holds(argument, present) for argument, _ in condition["args"]]
    operator = condition["operator"]["def"]
    return all(values) if operator == "all_of" else any(values) if operator == "any_of" else not values[0]


def variants(records: dict[str, Record], architecture: str) -> list[Variant]:
    """The records that decode on an architecture, those that take precedence first."""
    instances = records["!instanceof"]
    processor = next(records[name] for name in instances["Processor"] if records[name]["Name"] == architecture)
    present = features(records, processor["Features"]) | {"FeatureWavefrontSize32", "FeatureWavefrontSize64"}
    if generation(architecture) >= 11:
        present.add("FeatureRealTrue16Insts")
    namespaces = [*NAMESPACES[architecture], "AMDGPU"]

    def decodes(record: Record) -> bool:
        predicates = (records[predicate["def"]] for predicate in record["Predicates"])
        return (
            record["DecoderNamespace"] in namespaces
            and not (record["isPseudo"] or record["isCodeGenOnly"] or record["isAsmParserOnly"])
            and all(holds(p["AssemblerCondDag"], present) for p in predicates if p["AssemblerMatcherPredicate"])
        )

    found = filter(decodes, (records[name] for name in instances["Instruction"]))
    return [Variant(record, records) for record in sorted(found, key=lambda r: namespaces.index(r["DecoderNamespace"]))]
