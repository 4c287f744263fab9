"""The Windows calls that both client and daemon need, and that the standard library lacks."""

import sys

assert sys.platform == "win32"

import _winapi
import ctypes
from ctypes import byref, sizeof
from ctypes.wintypes import DWORD, HANDLE, LPVOID, LPWSTR
from functools import cache

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
ntdll = ctypes.WinDLL("ntdll")

CREATE_SUSPENDED = 0x4

_TOKEN_QUERY, _TOKEN_USER = 0x8, 1
_KERNEL_OBJECT, _OWNER = 6, 1
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 9, 0x2000, 0x800


def check(succeeded: int) -> int:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
    return succeeded


@cache
def own_sid() -> str:
    token, user = HANDLE(), (LPVOID * 32)()
    check(advapi32.OpenProcessToken(HANDLE(_winapi.GetCurrentProcess()), _TOKEN_QUERY, byref(token)))
    check(advapi32.GetTokenInformation(token, _TOKEN_USER, user, sizeof(user), byref(DWORD())))
    kernel32.CloseHandle(token)
    return _text_of(LPVOID(user[0]))


def owner_of(handle: int) -> str:
    owner, descriptor = LPVOID(), LPVOID()
    others = None, None, None, byref(descriptor)
    if error := advapi32.GetSecurityInfo(HANDLE(handle), _KERNEL_OBJECT, _OWNER, byref(owner), *others):
        raise ctypes.WinError(error)
    sid = _text_of(owner)
    kernel32.LocalFree(descriptor)
    return sid


def _text_of(sid: LPVOID) -> str:
    text = LPWSTR()
    check(advapi32.ConvertSidToStringSidW(sid, byref(text)))
    copy = str(text.value)
    kernel32.LocalFree(text)
    return copy


def short_path(path: str) -> str:
    """Return a path's 8.3 form, which has no spaces, if the disk keeps one."""
    buffer = ctypes.create_unicode_buffer(32768)
    return buffer.value if kernel32.GetShortPathNameW(path, buffer, len(buffer)) else path


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Job:
    """A process and all that ever descends from it. If the job's owner dies, so do they."""

    def __init__(self, lets_out: bool = False) -> None:
        """Create a job. With `lets_out`, a process may ask to be started outside it."""
        kernel32.CreateJobObjectW.restype = HANDLE
        self._handle = HANDLE(check(kernel32.CreateJobObjectW(None, None)))
        self._set_flags(_KILL_ON_JOB_CLOSE | (_BREAKAWAY_OK if lets_out else 0))

    def _set_flags(self, flags: int) -> None:
        limits = _Limits(flags=flags)
        check(kernel32.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, byref(limits), sizeof(limits)))

    def start(self, pid: int) -> None:
        """Take in a process that was created suspended, and only then let it run."""
        process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
        try:
            check(kernel32.AssignProcessToJobObject(self._handle, HANDLE(process)))
            ntdll.NtResumeProcess(HANDLE(process))
        except OSError:
            _winapi.TerminateProcess(process, 1)
            raise
        finally:
            _winapi.CloseHandle(process)

    def end(self) -> None:
        kernel32.TerminateJobObject(self._handle, 1)  # closing it would end them too, but with exit code 0
        kernel32.CloseHandle(self._handle)

    def release(self) -> None:
        """Let whatever is left live on."""
        self._set_flags(0)
        kernel32.CloseHandle(self._handle)
