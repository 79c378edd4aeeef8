"""A folder whose disk a test can fill."""

import resource
import subprocess
from contextlib import suppress
from pathlib import Path

from support.daemon import spawn

MOUNT = 'mount -t tmpfs -o size=2m,mode=700 none "$0" && cd "$0" && echo mounted && exec cat'


class SmallDisk:
    """Makes `folder` a link to a tmpfs, mounted in a namespace of its own that ends with this.
    Where the system allows no namespace, a limit on the size of files stands in for a full disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._limited: tuple[int, ...] = ()
        place = folder.with_suffix(".mount")
        place.mkdir(parents=True)
        self._holder = spawn(["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, place],
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout
        self.is_real = bool(self._holder.stdout.readline())
        folder.symlink_to(f"/proc/{self._holder.pid}/cwd" if self.is_real else place)

    def fill(self, *writers: int) -> str:
        """Returns the cause that these processes are now given when they write there."""
        if not self.is_real:
            self._limited = writers
            self._limit(100)
            return "File too large"
        # A file that is being replaced would give its space back, so each gets a second name.
        for _ in range(2):
            for path in list(self.folder.glob("**/*")):
                with suppress(OSError):
                    (self.folder / f"filler-{path.stat().st_ino}").hardlink_to(path)
            with (self.folder / "filler").open("ab", buffering=0) as filler, suppress(OSError):
                while True:
                    filler.write(bytes(1 << 16))
        return "No space left on device"

    def free(self) -> None:
        for path in self.folder.glob("filler*"):
            path.unlink()
        self._limit(resource.RLIM_INFINITY)

    def close(self) -> None:
        self._holder.communicate()

    def _limit(self, size: int) -> None:
        for pid in self._limited:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
