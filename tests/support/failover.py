"""A primary, a standby that replicates from it, and the change from one to the other."""

from support.database import Database
from support.mysql import MySQL


def replicate(standby: MySQL, primary: MySQL) -> None:
    """From the present end of the primary's log."""
    file, offset = primary.position().split(":")
    standby.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s, SOURCE_SSL = 1,"
                " SOURCE_USER = %s, SOURCE_PASSWORD = %s, SOURCE_LOG_FILE = %s,"
                " SOURCE_LOG_POS = %s; START REPLICA",
                primary.host, primary.port, primary.user, primary.password, file, int(offset))


def fail_over(db: Database, standby: MySQL) -> None:
    """Kills the database's server once the standby has all of its log, and moves there."""
    standby.sql("SELECT SOURCE_POS_WAIT(%s, %s)", *db.position().split(":"))
    db.server.kill()
    db.server = standby
    db.reconnect()
