"""Who may use the web site: users, their passwords and their sessions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from secrets import token_urlsafe
from threading import BoundedSemaphore, Lock
from time import monotonic
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection

from fupan.errors import InputError
from fupan.review.people import LONGEST_NAME
from fupan.settings.fields import Language
from fupan.store import users
from fupan.store.database import connect, taking_turns
from fupan.store.users import Role, Session, User
from fupan.wording import phrases
from fupan.workspace import Workspace

SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 256
SESSION = timedelta(days=14)
WINDOW_MINUTES = 15
MOST_FAILURES = {"pair": 5, "address": 30, "name": 50}
"""One stranger reaches the limit of their own address long before they can lock a user out elsewhere."""

_hasher = PasswordHasher()
_hashing = BoundedSemaphore(2)  # Each hash takes 64 MB.


class Declined(InputError):
    """Its words are a phrase, since those who read it on the web site choose their language."""

    def __init__(self, reason: str, **values: object) -> None:
        self.reason, self.values = reason, values
        super().__init__(self.worded("en"))

    def worded(self, language: Language) -> str:
        return str(phrases(language)[f"web_declined.{self.reason}"].format(**self.values))


class Throttle:
    """Recent attempts to sign in. One counts from its start, so that many at once gain nothing."""

    def __init__(self) -> None:
        self._attempts: list[tuple[float, str, str]] = []
        self._lock = Lock()

    def admit(self, name: str, address: str) -> None:
        with self._lock:
            self._attempts = [each for each in self._attempts if each[0] > monotonic() - 60 * WINDOW_MINUTES]
            counts = {
                "pair": sum(each[1:] == (name, address) for each in self._attempts),
                "name": sum(each[1] == name for each in self._attempts),
                "address": sum(each[2] == address for each in self._attempts),
            }
            if any(counts[kind] >= most for kind, most in MOST_FAILURES.items()):
                raise Declined("too_many", minutes=WINDOW_MINUTES)
            self._attempts.append((monotonic(), name, address))

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._attempts = [each for each in self._attempts if each[1:] != (name, address)]


def list_users(workspace: Workspace) -> list[User]:
    with connect(workspace) as store, store.begin():
        return users.read_users(store)


def add_user(
    workspace: Workspace, name: str, role: Role, password: str, *, data_role: str | None = None, first: bool = False
) -> User:
    """With `first`, only if there is no user yet."""
    name = " ".join(normalize("NFKC", name).split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise Declined("name", most=LONGEST_NAME)
    user, hashed = User(name=name, role=role, data_role=_data_role(workspace, data_role)), _new_hash(password)
    with _changing(workspace) as store:
        if first and users.read_users(store):
            raise Declined("not_first")
        if taken := _find(store, name):
            raise Declined("taken", name=taken.name)
        users.insert_user(store, user, hashed, datetime.now(UTC))
    return user


def change_user(
    workspace: Workspace,
    name: str,
    *,
    role: Role | None = None,
    data_role: str | None = None,
    password: str | None = None,
    disabled: bool | None = None,
    by: str | None = None,
) -> User:
    """`by` is a user of the site, who cannot lock themselves out. The operator may do anything.

    An empty `data_role` takes it away.
    """
    secret = {} if password is None else {"password_hash": _new_hash(password)}
    with _changing(workspace) as store:
        if not (was := _find(store, name)):
            raise Declined("unknown", name=name[:LONGEST_NAME])
        data_role = was.data_role if data_role is None else _data_role(workspace, data_role)
        user = User(
            name=was.name,
            role=role or was.role,
            data_role=data_role,
            disabled=was.disabled if disabled is None else disabled,
        )
        if by == user.name and user != was:
            raise Declined("self")
        users.update_user(store, user.name, role=user.role, data_role=data_role, disabled=user.disabled, **secret)
        if secret or user.disabled:
            users.delete_sessions_of(store, user.name)
    return user


def sign_in(workspace: Workspace, name: str, password: str, throttle: Throttle, address: str) -> str:
    """The token of a new session. Neither the answer nor its delay tells whether the name exists."""
    key = _folded(name)[: LONGEST_NAME + 1]
    throttle.admit(key, address)
    with connect(workspace) as store, store.begin():
        user = _find(store, name)
        hashed = users.password_hash_of(store, user.name) if user else None
    if not _matches(hashed, password) or not user:
        raise Declined("wrong")
    token, now = token_urlsafe(32), datetime.now(UTC)
    with _changing(workspace) as store:
        if users.password_hash_of(store, user.name) != hashed:  # It was changed while it was being checked.
            raise Declined("wrong")
        users.delete_expired_sessions(store, now)
        users.insert_session(store, _digest(token), user.name, token_urlsafe(32), now + SESSION)
    throttle.forgive(key, address)
    return token


def session_of(workspace: Workspace, token: str) -> Session | None:
    with connect(workspace) as store, store.begin():
        return users.read_session(store, _digest(token), datetime.now(UTC))


def sign_out(workspace: Workspace, token: str) -> None:
    with connect(workspace) as store, store.begin():
        users.delete_session(store, _digest(token))


@contextmanager
def _changing(workspace: Workspace) -> Iterator[Connection]:
    with taking_turns(workspace, "users"), connect(workspace) as store, store.begin():
        yield store


def _find(store: Connection, name: str) -> User | None:
    """Ann and ann are one person, or else a sign-off could pass for another's."""
    wanted = _folded(name)
    return next((user for user in users.read_users(store) if _folded(user.name) == wanted), None)


def _folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def _new_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise Declined("password", fewest=SHORTEST_PASSWORD, most=LONGEST_PASSWORD)
    with _hashing:
        return _hasher.hash(_bytes(password))


def _matches(hashed: str | None, password: str) -> bool:
    with _hashing:
        if hashed is None:
            _hasher.hash(_bytes(password))
            return False
        try:
            return _hasher.verify(hashed, _bytes(password))
        except VerifyMismatchError:
            return False


def _bytes(password: str) -> bytes:
    """An input method may type the same password in full-width letters."""
    return normalize("NFKC", password).encode(errors="backslashreplace")


def _digest(token: str) -> str:
    """A copy of the store must not be a way in."""
    return sha256(token.encode()).hexdigest()


def _data_role(workspace: Workspace, name: str | None) -> str | None:
    return workspace.acting(name or None).caller.role
