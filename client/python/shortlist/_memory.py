"""A client's latest answers."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from ._plan import Answer

# Each holds a built program, and an app's problems need not be few.
_REMEMBERED_ANSWERS = 256


class Memory:
    """It is safe to share among threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: OrderedDict[Hashable, Answer] = OrderedDict()

    def recall(self, key: Hashable) -> Answer | None:
        with self._lock:
            if key in self._answers:
                self._answers.move_to_end(key)
            return self._answers.get(key)

    def remember(self, key: Hashable, answer: Answer) -> None:
        with self._lock:
            self._answers[key] = answer
            self._answers.move_to_end(key)
            if len(self._answers) > _REMEMBERED_ANSWERS:
                self._answers.popitem(last=False)
