"""Tell the user what was not carried along, and why."""

from collections import defaultdict

from slide_sequencer.model import InputError
from slide_sequencer.readers import listing

BEYOND = "has points beyond the edge of its image. Coordinates must be pixels at full resolution"


class Remarks:
    """Collects the rows or objects that one thing is to be said of."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._numbers: dict[tuple[bool, str], list[int]] = defaultdict(list)

    def unmapped(self, name: str, why: object, *numbers: int) -> None:
        """Remember that something is not mapped; `why` goes on from its `name`."""
        self._numbers[True, f"{name} {why}".strip()].extend(numbers)

    def beyond(self, name: str) -> None:
        """Remember that points were mapped although they miss their image."""
        self._numbers[False, f"{name} {BEYOND}"] = []

    def lines(self) -> list[str]:
        """Return a sentence for each file and cause."""
        return [
            f"{'Not mapped: ' * unmapped}{text}{self._which(numbers)}."
            for (unmapped, text), numbers in self._numbers.items()
        ]

    def failure(self, name: str, otherwise: str = "it is empty") -> InputError:
        """Return the error for input of which nothing can be mapped."""
        causes = listing((text for _, text in self._numbers), most=3)
        return InputError(f"Nothing in {name} can be mapped: {causes or otherwise}.")

    def _which(self, numbers: list[int]) -> str:
        plural = "s" * (len(numbers) > 1)
        return f" ({self._unit}{plural} {listing(map(str, sorted(numbers)))})" if numbers else ""
