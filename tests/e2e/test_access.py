"""Who may use the daemon, and what a request can reach."""

import grp
import os
import stat
from pathlib import Path

import grpc
import pytest
from harness import SCALE, Shortlist, Word, free_port, make_certificate

import shortlist
from shortlist.v1 import calls_pb2

TOKEN = "a-token-of-some-length-0123456789"


def tls_options(cli: Shortlist) -> list[Word]:
    """Also points the commands at that daemon."""
    certificate, key = make_certificate(cli, "daemon")
    address = f"127.0.0.1:{free_port()}"
    cli.env |= {"SHORTLIST_SERVER": address, "SHORTLIST_CA_FILE": str(certificate)}
    return ["--listen", address, "--tls-cert", certificate, "--tls-key", key]


def test_the_socket_is_the_owners_or_a_groups(cli: Shortlist) -> None:
    with cli.daemon():
        assert stat.S_IMODE(cli.socket.stat().st_mode) & 0o077 == 0
        assert stat.S_IMODE((cli.home / "store.sqlite").stat().st_mode) == 0o600
    # Where there is a choice, not the group that a new file gets anyway.
    allowed = [entry.gr_gid for entry in grp.getgrall()] if os.getuid() == 0 else os.getgroups()
    gid = next((gid for gid in allowed if gid != os.getgid()), os.getgid())
    group = ("--group", grp.getgrgid(gid).gr_name)
    assert "cannot enter" in cli.run(*group, program="shortlistd", status=2).stderr
    os.chown(cli.folder, -1, gid)
    cli.folder.chmod(0o750)
    with cli.daemon(*group, "--listen", "unix:shared.sock"):
        shared = (cli.folder / "shared.sock").stat()
        assert (stat.S_IMODE(shared.st_mode), shared.st_gid) == (0o660, gid)


def test_tcp_needs_tls_and_a_proof(cli: Shortlist) -> None:
    tls = tls_options(cli)
    token = ("--token-file", cli.write("token", TOKEN))
    for words in (tls[:2], tls, [*tls[:2], *token]):
        assert "on loopback too" in cli.run(*words, program="shortlistd", status=2).stderr


def test_a_token_admits_and_stays_secret(cli: Shortlist, monkeypatch: pytest.MonkeyPatch) -> None:
    options = [*tls_options(cli), "--token-file", cli.write("token", f"\ufeff{TOKEN}\r\n")]
    with cli.daemon(*options):
        assert "token" in cli.error("status", status=1)
        cli.env["SHORTLIST_TOKEN_FILE"] = str(cli.write("wrong", TOKEN + "x"))
        assert "token" in cli.error("status", status=1)
        cli.env["SHORTLIST_TOKEN_FILE"] = str(cli.folder / "token")
        assert cli.json("tune", SCALE, "--top-k", 1)["origin"] == "measured"

        for name in ("SERVER", "CA_FILE", "TOKEN_FILE"):
            monkeypatch.setenv(f"SHORTLIST_{name}", cli.env[f"SHORTLIST_{name}"])
        assert shortlist.Client().search("app", {"X": [7]}).ask() == {"X": 7}

        (cli.folder / "other").mkdir()
        second = Shortlist(cli.folder / "other").run(*options, program="shortlistd", status=1)
        assert "another daemon may have the port" in second.stderr
        # A daemon that the client cannot verify gets no token.
        cli.env["SHORTLIST_CA_FILE"] = str(make_certificate(cli, "stranger")[0])
        cli.error("status", status=1)
    assert TOKEN not in cli.log.read_text()


def test_a_client_certificate_admits(cli: Shortlist) -> None:
    known, unknown = make_certificate(cli, "known"), make_certificate(cli, "unknown")
    with cli.daemon(*tls_options(cli), "--client-ca", known[0]):
        cli.error("status", status=1)
        for (certificate, key), status in ((unknown, 1), (known, 0)):
            cli.env |= {"SHORTLIST_CERT_FILE": str(certificate), "SHORTLIST_KEY_FILE": str(key)}
            cli.run("status", status=status)


def test_workers_are_confined(cli: Shortlist) -> None:
    cli.env["PGPASSWORD"] = TOKEN
    with cli.daemon():
        cli.json("tune", SCALE, "--top-k", 1)
        assert cli.workers()
        for worker in cli.workers():
            process = Path(f"/proc/{worker}")
            assert TOKEN.encode() not in (process / "environ").read_bytes()
            assert "NoNewPrivs:\t1" in (process / "status").read_text()
            opened = [str(link.readlink()) for link in (process / "fd").iterdir()]
            assert not [name for name in opened if str(cli.home) in name]
    url = f"postgresql://user:{TOKEN}@localhost/shortlist"
    refusal = cli.run("--store", url, program="shortlistd", status=2).stderr
    assert "pgpass" in refusal
    assert TOKEN not in refusal


def test_no_request_opens_a_path_or_is_too_large(cli: Shortlist) -> None:
    secret = cli.write("secret.h", f"#error {TOKEN}\n")

    def refusal(source: str = "", option: str = "-w", condition: str = "1", blob: str = "") -> str:
        request = calls_pb2.TuneRequest()
        spec = request.target.spec
        spec.name, spec.source = "f", source + "\nkernel void f(global int* x) { x[0] = 1; }"
        spec.build_options.append(option)
        argument = spec.arguments.add(name="x", type="int", size=["1"], kind="BUFFER")
        argument.access = argument.IN_OUT
        if blob:
            argument.fill.blob = blob
        variant = spec.variants.add(conditions=[condition])
        getattr(variant.launches.add(kernel="f", arguments=["x"]), "global").append("1")
        with grpc.insecure_channel(f"unix:{cli.socket}") as channel:
            try:
                list(channel.unary_stream("/shortlist.v1.Tuner/Tune")(request.SerializeToString()))
            except grpc.RpcError as error:
                assert TOKEN not in error.details()
                return error.code().name
        return "OK"

    with cli.daemon():
        assert refusal() == "OK"
        for directive in ("#include", "# /**/ include", "#inc\\\nlude", "%:include", "??=include"):
            assert refusal(f'{directive} "{secret}"') == "INVALID_ARGUMENT", directive
        for option in (f"-include {secret}", f"-I{cli.folder}", f"-DX -include {secret}"):
            assert refusal(option=option) == "INVALID_ARGUMENT", option
        assert refusal(blob="../../secret.h") == "INVALID_ARGUMENT"
        assert refusal(" " * (5 << 20)) == "INVALID_ARGUMENT"
        assert refusal(condition="(" * 10000 + "1" + ")" * 10000) == "INVALID_ARGUMENT"
        assert refusal(" " * (65 << 20)) == "RESOURCE_EXHAUSTED"
