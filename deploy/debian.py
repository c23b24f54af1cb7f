"""Finding a Debian mirror, and taking a package from it for another processor."""

import subprocess
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def host_mirror() -> str:
    """The Debian mirror that this computer's apt uses."""
    query = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    mirrors = subprocess.check_output(["apt-get", *query], text=True).split()
    if not mirrors:
        raise SystemExit("apt knows no Debian mirror: run `apt-get update`, or give --mirror")
    return mirrors[0]


def download(package: str, suite: str, architecture: str, mirror: str, scratch: Path) -> Path:
    """Fetch one .deb, checked against Debian's signature, leaving the host's apt as it is."""
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::Cache": scratch,
        "Dir::State": scratch,
        "Dir::State::status": "/dev/null",
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", package], check=True, cwd=scratch)
    return next(scratch.glob("*.deb"))
