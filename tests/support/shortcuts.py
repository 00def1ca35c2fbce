"""Work inside libraries that every test would repeat to the same end. Import it before Ploomy."""

import ssl
from functools import cache, partial

from cryptography.hazmat.primitives import serialization
from sqlalchemy import Engine, Pool, event
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.util import LRUCache

# Each httpx client would read all the usual certificates.
ssl.create_default_context = cache(ssl.create_default_context)

# A key is still parsed, but its primes are not tested again.
serialization.load_pem_private_key = partial(
    serialization.load_pem_private_key, unsafe_skip_rsa_key_validation=True
)

# A compiled statement is filed under its engine's dialect, and each daemon has a new engine.
SQLiteDialect_pysqlite.__eq__ = lambda one, other: type(one) is type(other)
SQLiteDialect_pysqlite.__hash__ = lambda _: 0
Engine._compiled_cache = property(lambda _: _STATEMENTS, lambda *_: None)
_STATEMENTS = LRUCache(500)


@event.listens_for(Pool, "connect")
def _skip_fsync(connection, _record):
    """It guards against a power cut, which no test stages."""
    connection.execute("PRAGMA synchronous=OFF")
