"""Starting, watching and ending the programs that a test needs."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60, pause=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(pause)
    return value


def is_running(process_id):
    try:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Program:
    """A process in a group of its own, with its output in a file. It can be started again."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log_file, **options):
        self.command, self.log_file, self.options = [str(part) for part in command], log_file, options
        self.process = None
        self._earlier = []

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def is_ready(self):
        return True

    def launch(self):
        """Starts it without waiting until it is ready."""
        self.log_file.parent.mkdir(parents=True, exist_ok=True)
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        self._earlier.append(self.process)
        return self

    def start(self):
        if self.process is None or self.process.poll() is not None:
            self.launch()
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} ended with code {self.process.returncode}:\n{self.log}")
        return self

    def children(self):
        return [child.pid for child in psutil.Process(self.process.pid).children() if is_running(child.pid)]

    def signal_group(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        """kill -9 of the process alone."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        """A clean shutdown. Returns the exit code."""
        self.process.send_signal(self.stop_signal)
        return self.process.wait(30)

    def close(self):
        """Ends it at once, with whatever it started."""
        while self._earlier:
            process = self._earlier.pop()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
