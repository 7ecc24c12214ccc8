"""Name a CPU from the text of /proc/cpuinfo or, for tables and logs, which have no ids, from its model name."""

import re
from functools import cache
from importlib.resources import files

import msgspec

from mitpack.host.products import family_sold_as
from mitpack.records.host import Cpu

Fields = dict[str, list[str]]
Ids = tuple[int, ...]


class _Table(msgspec.Struct, frozen=True):
    vendors: dict[str, str]
    families: dict[str, dict[str, dict[str, list[str]]]]


@cache
def _table() -> _Table:
    return msgspec.toml.decode(files("mitpack.host").joinpath("families.toml").read_bytes(), type=_Table)


def split_fields(text: str) -> Fields:
    """The values of each `key: value` line, in order, under the key in lower case."""
    fields: Fields = {}
    for line in text.splitlines():
        key, colon, value = line.partition(":")
        if colon:
            fields.setdefault(key.strip().lower(), []).append(value.strip())
    return fields


def first(fields: Fields, key: str) -> str | None:
    return fields[key][0] if key in fields else None


def feature_flags(fields: Fields) -> frozenset[str]:
    return frozenset((first(fields, "flags") or first(fields, "features") or "").split())


def microcode(fields: Fields) -> str | None:
    """The revision or, after an update that reached only some cores, all of them."""
    return ",".join(sorted({revision.lower() for revision in fields.get("microcode", [])})) or None


def identify(fields: Fields) -> Cpu:
    arch, vendor, kinds = _ids(fields)
    families = sorted({family(arch, vendor, ids) for ids in kinds})
    spelt_ids = ["/".join(f"{part:x}" for part in ids) for ids in kinds]
    return Cpu(
        arch=arch,
        vendor=vendor,
        family="+".join(families) or "unknown",
        model=first(fields, "model name") or first(fields, "cpu"),
        ids="+".join(spelt_ids) or None,
        logical_cpus=_count(fields) or None,
    )


def _count(fields: Fields) -> int:
    if "processor" in fields:
        return len(fields["processor"])
    # IBM Z puts the number into the key.
    return len([key for key in fields if re.fullmatch(r"processor \d+", key)])


def family(arch: str, vendor: str, ids: Ids) -> str:
    """The listed family, or else a stable name made of the ids without the stepping."""
    for name, patterns in _table().families.get(arch, {}).get(vendor, {}).items():
        if any(_matches(pattern, ids) for pattern in patterns):
            return name
    return "-".join([vendor, *(f"{part:x}" for part in ids[:2])])


def _makers(name: str) -> list[tuple[str, str]]:
    """The architecture and the vendor under which a family is listed."""
    return [
        (arch, vendor)
        for arch, vendors in _table().families.items()
        for vendor, families in vendors.items()
        if name in families
    ]


def architecture(name: str) -> str | None:
    """Of a listed family."""
    return next((arch for arch, _ in _makers(name)), None)


def _matches(pattern: str, ids: Ids) -> bool:
    ranges = [part.split("-") for part in pattern.split("/")]
    return len(ranges) <= len(ids) and all(
        int(ends[0], 16) <= part <= int(ends[-1], 16) for ends, part in zip(ranges, ids, strict=False)
    )


def _vendor(raw: str) -> str:
    return _table().vendors.get(raw) or re.sub(r"[^a-z0-9]", "", raw.lower()) or "unknown"


def _hexadecimal(pattern: str, values: list[str]) -> list[Ids]:
    found = (re.search(pattern, value.lower()) for value in values)
    return sorted({(int(match[1], 16),) for match in found if match})


def _ids(fields: Fields) -> tuple[str, str, list[Ids]]:
    """The architecture, the vendor, and the ids of each kind of core."""
    vendor = first(fields, "vendor_id")
    if vendor == "IBM/S390":
        return "s390x", "ibm", _hexadecimal(r"machine = ([0-9a-f]{4})", fields.get("processor 0", []))
    if vendor is not None:
        numbers = [first(fields, key) or "" for key in ("cpu family", "model", "stepping")]
        ids = tuple(int(number) for number in numbers if re.fullmatch(r"[0-9]{1,4}", number))
        kinds = [ids] if len(ids) >= 2 else []
        return "x86_64", _vendor(vendor), kinds
    if implementer := first(fields, "cpu implementer"):
        parts = _hexadecimal(r"0x([0-9a-f]{1,4})", fields.get("cpu part", []))
        return "aarch64", _vendor(implementer.lower()), parts
    if versions := _hexadecimal(r"pvr ([0-9a-f]{4})", fields.get("revision", [])):
        return "ppc64le", "ibm", versions
    arch = "riscv64" if "isa" in fields else "unknown"
    return arch, "unknown", []


def from_name(model: str) -> Cpu:
    """A name that products.toml doesn't know is a family by itself."""
    name = family_sold_as(model)
    if name is None:
        return Cpu(arch="unknown", vendor="unknown", family=" ".join(model.lower().split()), model=model)
    arch, vendor = _makers(name)[0]
    return Cpu(arch=arch, vendor=vendor, family=name, model=model)
