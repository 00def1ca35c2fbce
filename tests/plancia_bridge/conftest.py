import pytest

from ploomy.pipeline.plancia_feed import bridge_for
from ploomy.settings import Settings
from ploomy.store.store import Store
from tests.support.clock import ManualClock
from tests.support.plancia import Issue, Plancia


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def settings(home):
    return Settings(plancia=True)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "state.db"
    Store(path, ManualClock()).close()
    return path.read_bytes()


@pytest.fixture
def store(settings, clock, empty_database):
    settings.db_path.parent.mkdir(parents=True)
    settings.db_path.write_bytes(empty_database)
    store = Store(settings.db_path, clock)
    yield store
    store.close()


@pytest.fixture
def issue(store, clock):
    return lambda number=42, **facts: Issue(store, clock, number, **facts)


@pytest.fixture
def drain(settings, store, clock):
    def drain():
        bridge = bridge_for(settings, clock)
        while bridge.step():
            pass

    return drain


@pytest.fixture
def not_installed(settings):
    return Plancia(settings.plancia_home)


@pytest.fixture
def plancia(request, not_installed, drain):
    """Installed, and already seen by Ploomy."""
    plancia = not_installed.install(getattr(request, "param", 6))
    drain()
    return plancia


@pytest.fixture
def checkout(plancia, home):
    """The user's own clone of acme/widgets, in their project `widgets`."""
    folder = home / "dev" / "widgets"
    plancia.add_project("widgets", folder, "git@github.com:Acme/widgets.git")
    return folder
