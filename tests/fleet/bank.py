"""Head office and its kiosks, each with a stick, driven through the two command lines."""

from edge.store.store import Store
from tests.fleet.branches import records_in
from trainer.fleet.keys import Keys


class Bank:
    def __init__(self, folder, office, cli, branches):
        self.folder, self.office, self.branches, self._cli = folder, office, branches, cli
        self.store_folder = folder / "keys/office"
        for branch in branches:
            self.new_stick(branch)

    def run(self, *words):
        return self._cli(*words[:2], self.office.repo, *words[2:], "--keys", self.folder / "keys")

    def command(self, name, *options):
        return self._cli(name, self.office.repo, "--keys", self.folder / "keys", *options)

    def stick(self, branch):
        return self.folder / f"{branch.name}-stick"

    def mailbox(self, branch):
        return self.stick(branch) / "kiosks" / branch.name

    def new_stick(self, branch):
        self.stick(branch).mkdir()
        ran = self.command("sync", "--stick", self.stick(branch), "--for", branch.name)
        assert ran.status == 0, ran.err

    def plug_in(self, branch):
        ran = branch.run("exchange", self.stick(branch), "--json")
        assert ran.status == 0, ran.err
        return ran.facts

    def sync(self, *branches):
        ran = self.command("sync", "--json", "--stick", *map(self.stick, branches or self.branches))
        assert ran.status == 0, ran.err
        return {kiosk["name"]: kiosk for kiosk in ran.facts["kiosks"]}

    def round_trip(self, *branches):
        """The couriers visit, and come back. The sticks are then ready for their next visit."""
        for branch in branches or self.branches:
            self.plug_in(branch)
        return self.sync(*branches)

    def order_erasure(self, customer_id):
        ran = self.run("erase", customer_id)
        assert ran.status == 0, ran.err

    def order(self, customer_id):
        (order,) = self.command("erasures", "--customer", customer_id, "--json").facts["orders"]
        return order

    def report(self):
        return self.command("fleet", "--json").facts

    def warnings(self):
        return [(warning["kind"], warning["subject"]) for warning in self.report()["warnings"]]

    def backup(self, branch):
        (path,) = (self.store_folder / "backups").glob(f"{branch.name}-*.backup")
        return path

    def store(self):
        return Store.open(self.store_folder, key=Keys(self.folder / "keys").store_key(create=False))

    def agrees(self):
        with self.store() as store:
            return all(branch.records() == records_in(store) for branch in self.branches)
