"""`tail` against mysqlbinlog, which also turns every row into text."""

from bench.lab import Lab, Log
from bench.measure import Side, time_command

JSON_TARGETS = {"oltp": 8, "bulk": 16, "wide": 9}
SHARE_FOR_VARIANTS = 0.6
MOST_MB = 40
OTHER_FORMATS = ["text", "sql", "canal", "ogg", "debezium", "maxwell"]


def mysqlbinlog(log: Log, remote: bool = True, tls: bool = False) -> Side:
    server = log.server
    command: list[object] = [server.tool("mysqlbinlog"), "--no-defaults", "-vv",
                             "--base64-output=decode-rows"]
    if remote:
        command += ["-R", f"-h{server.host}", f"-P{server.port}", f"-u{server.user}",
                    f"-p{server.password}"]
    if remote and not server.is_mariadb:
        command += [f"--ssl-mode={'REQUIRED' if tls else 'DISABLED'}", "--get-server-public-key"]
    command.append(log.file.name if remote else log.file)
    return Side("mysqlbinlog -vv", lambda: time_command(command))


def tail(lab: Lab, log: Log, source: list[object], form: str = "json",
         share: float = SHARE_FOR_VARIANTS) -> Side:
    if form == "json":
        lines = lab.rowtap("tail", *source).raw.count(b"\n")
        assert lines == log.changes, f"tail printed {lines} of {log.changes} changes"
    return lab.side(f"tail --format {form}", "tail", *source, "--format", form,
                    target=share * JSON_TARGETS[log.workload], most_mb=MOST_MB)


def _json_from_server(lab: Lab, profile: str, tls: bool = False,
                      share: float = SHARE_FOR_VARIANTS) -> None:
    for log in lab.logs(profile):
        lab.race(log, mysqlbinlog(log, tls=tls), tail(lab, log, log.source(tls), share=share))


def json(lab: Lab) -> None:
    """JSON from MySQL with FULL metadata, without TLS"""
    _json_from_server(lab, "mysql-full", share=1)


def formats(lab: Lab) -> None:
    """every other format from MySQL"""
    for log in lab.logs():
        lab.race(log, mysqlbinlog(log),
                 *(tail(lab, log, log.source(), form) for form in OTHER_FORMATS))


def minimal(lab: Lab) -> None:
    """JSON from MySQL with MINIMAL metadata"""
    _json_from_server(lab, "mysql")


def tls(lab: Lab) -> None:
    """JSON from MySQL, both sides over TLS"""
    _json_from_server(lab, "mysql-full", tls=True)


def mariadb(lab: Lab) -> None:
    """JSON from MariaDB, against its own mysqlbinlog"""
    _json_from_server(lab, "mariadb")


def files(lab: Lab) -> None:
    """JSON from a binlog file"""
    for log in lab.logs():
        lab.race(log, mysqlbinlog(log, remote=False), tail(lab, log, [log.file]))


BENCHMARKS = {"tail": json, "tail-formats": formats, "tail-minimal": minimal, "tail-tls": tls,
              "tail-mariadb": mariadb, "tail-files": files}
