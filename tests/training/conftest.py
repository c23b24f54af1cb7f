import pytest

from tests.fleet.conftest import bank, branches, kiosk_cli, office, office_cli  # noqa: F401
from tests.training.support import training, unseen, write_corpus
from trainer.corpus import Writer


@pytest.fixture(scope="session")
def training_folder(tmp_path_factory):
    return write_corpus(
        tmp_path_factory.mktemp("training"),
        [Writer(w.name, w.genuine[:8], w.forgeries[:3]) for w in training()[:8]],
    )


@pytest.fixture(scope="session")
def unseen_folder(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("unseen"), unseen()[:3])
