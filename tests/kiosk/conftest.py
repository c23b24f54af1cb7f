import json
from datetime import datetime
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import edge.commands
from firmware_bridge import write_signature
from firmware_bridge.simulation import SimulatedPad
from rigs.kiosks import later, references


@pytest.fixture
def pad():
    with SimulatedPad("line") as pad:
        yield pad


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The references and eight later signatures, as files."""
    folder = tmp_path_factory.mktemp("ink")
    paths = [folder / f"{number}.csv" for number in range(13)]
    for path, signature in zip(paths, [*references(), *map(later, range(8))], strict=True):
        write_signature(signature, path)
    return SimpleNamespace(references=paths[:5], later=paths[5:])


@pytest.fixture
def penproof(state, capsys, monkeypatch):
    """Runs a command in this process, on the test's state folder."""
    monkeypatch.setenv("PENPROOF_STATE", str(state))

    def run(*words):
        status = edge.commands.main([*map(str, words)])
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "--json" in words else None
        return SimpleNamespace(status=status, out=out, err=err, data=data)

    return run


@pytest.fixture
def certificate(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=kiosk")
    valid = datetime(2000, 1, 1), datetime(2100, 1, 1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    signed = builder.add_extension(names, critical=False).sign(key, SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (tmp_path / "kiosk.pem").write_bytes(signed.public_bytes(Encoding.PEM) + private)
    return str(tmp_path / "kiosk.pem")
