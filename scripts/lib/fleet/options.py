"""What scripts/fleet was asked for. Its --help explains each."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    generators: int
    seconds: int
    batch: int
    rate: int
    fault: str
    lease: int
    json: bool
