/* What systemd expects of a service. Without systemd, neither function does anything. */
#pragma once

/* Sends lines such as "READY=1", as sd_notify(3) describes them. */
void systemd_notify(const char *lines);
/* Whether standard error goes to the journal, which takes a priority at the start of a line. */
bool systemd_reads_log(void);
