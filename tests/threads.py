"""A stand-in that works in the background of a test."""

import threading


class Background:
    """Within its `with` block, a thread calls `_turn` again and again."""

    def __enter__(self):
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def _run(self):
        while not self._stopped.is_set():
            self._turn()
