"""Imports the modules named on the command line as Windows would offer Python to them.

Only their own top-level package is denied POSIX. Other libraries choose by `sys.platform`, and on
this platform they rightly take what is there. Prints one line for each module that fails.
"""

import builtins
import importlib
import sys
import types

MODULES = "crypt curses fcntl grp nis posix pty pwd readline resource syslog termios tty"
ATTRIBUTES = {
    "asyncio": "open_unix_connection start_unix_server unix_events",
    "mmap": "MAP_PRIVATE MAP_SHARED PROT_READ PROT_WRITE",
    "os": """O_ASYNC O_CLOEXEC O_DIRECTORY O_DSYNC O_NOCTTY O_NOFOLLOW O_NONBLOCK O_PATH O_SYNC
        P_PID WEXITED WEXITSTATUS WIFEXITED WNOHANG WNOWAIT chown chroot fchmod fchown fdatasync
        fork forkpty fwalk get_blocking getegid geteuid getgid getgroups getloadavg getpgid getpgrp
        getsid getuid getxattr killpg lockf mkfifo nice openpty pathconf pidfd_open pipe2
        posix_fallocate posix_spawn pread pwrite register_at_fork sched_getaffinity sendfile
        set_blocking setgid setpgid setsid setuid statvfs sync sysconf uname wait wait4 waitid""",
    "select": "POLLERR POLLHUP POLLIN POLLOUT epoll kqueue poll",
    "signal": """ITIMER_REAL SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGTSTP
        SIGUSR1 SIGUSR2 SIGWINCH alarm pause pthread_kill pthread_sigmask setitimer sigwait""",
    "socket": "AF_UNIX MSG_DONTWAIT SO_REUSEPORT TCP_CORK TCP_QUICKACK TCP_USER_TIMEOUT",
    "time": "CLOCK_BOOTTIME CLOCK_MONOTONIC clock_gettime tzset",
}
NAMES = sys.argv[1:]
OURS = {name.partition(".")[0] for name in NAMES}
real_import = builtins.__import__


def without_posix(name):
    module, real = types.ModuleType(name), importlib.import_module(name)
    gone = ATTRIBUTES.get(name, "").split()
    vars(module).update({key: value for key, value in vars(real).items() if key not in gone})
    return module


STAND_INS = {name: without_posix(name) for name in [*ATTRIBUTES, "sys"]}
STAND_INS["sys"].platform, STAND_INS["os"].name = "win32", "nt"
# What only Windows has, so that code which chooses by platform can take that branch.
WINDOWS_ONLY = {name: types.ModuleType(name) for name in ("msvcrt", "winreg", "_winapi")}


def import_as_windows(name, globals=None, locals=None, fromlist=(), level=0):
    top = name.partition(".")[0]
    if level or (globals or {}).get("__name__", "").partition(".")[0] not in OURS:
        return real_import(name, globals, locals, fromlist, level)
    if top in MODULES.split():
        raise ModuleNotFoundError(f"No module named {top!r}", name=top)
    if name in WINDOWS_ONLY:
        return WINDOWS_ONLY[name]
    module = real_import(name, globals, locals, fromlist, level)
    return STAND_INS.get(module.__name__, module)


builtins.__import__ = import_as_windows
for name in NAMES:
    try:
        importlib.import_module(name)
    except (ImportError, AttributeError) as error:
        print(f"{name}: {error}")
