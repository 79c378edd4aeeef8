#include "sinks/clickhouse/errors.h"

#include "core/base/memory.h"

enum { MOST_SHOWN_BYTES = 400, HTTP_TIMEOUT = 408, HTTP_TOO_MANY = 429, HTTP_SERVER_ERROR = 500 };

static const struct verdict {
    enum fault_kind kind;
    const char *hint;
    uint16_t codes[24];
} verdicts[] = {
    { FAULT_CONFIG,
      "check the user and password in --to, or CLICKHOUSE_USER and CLICKHOUSE_PASSWORD",
      { 192, 193, 194, 195, 516 } },
    { FAULT_CONFIG,
      "the account needs SELECT, INSERT, CREATE, ALTER, TRUNCATE and DROP on the mirror's "
      "databases and on the database rowtap, and TABLE ENGINE on ReplacingMergeTree",
      { 164, 291, 452, 497 } },
    { FAULT_RETRY, "its merges are behind its inserts; rowtap waits for them", { 252 } },
    { FAULT_RETRY, "check the server's disks", { 74, 75, 76, 94, 204, 243, 499, 1001 } },
    { FAULT_RETRY,
      "an earlier query of this forward has yet to end",
      { CODE_SAME_QUERY_RUNS, CODE_SESSION_IN_USE } },
    { FAULT_RETRY,
      "ClickHouse was restarted, or another process has the lease; a balancer must keep to one "
      "server",
      { CODE_UNKNOWN_SESSION } },
    { FAULT_CONFIG,
      "the mark of a deleted row lacks most values, so write each constraint as CHECK _sign = 0 OR "
      "..., and run again",
      { CODE_VIOLATED_CONSTRAINT } },
    /* A retry reads the table's definition again. */
    { FAULT_RETRY,
      "the table was dropped or altered meanwhile",
      { 16, 47, CODE_UNKNOWN_TABLE, CODE_UNKNOWN_DATABASE, 117, 218 } },
    /* Limits on time, memory and load; the network; a shutdown; replication. */
    { FAULT_RETRY, nullptr, { 3,   32,  33,  159, 173, 201, 202, 203, 209, 210, 225, 236,
                              241, 242, 285, 286, 319, 394, 439, 473, 517, 745, 999, 1000 } },
};

static const struct verdict *judge(unsigned code)
{
    static const struct verdict otherwise = { .kind = FAULT_CONFIG,
                                              .hint = "mend that in ClickHouse, and run again" };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        for (size_t k = 0; k < COUNT_OF(verdicts[i].codes); k++)
            if (verdicts[i].codes[k] == code)
                return &verdicts[i];
    return &otherwise;
}

static void cut_at(char *text, const char *ending)
{
    char *found = strstr(text, ending);
    if (found)
        *found = '\0';
}

unsigned errors_explain(const char *label, struct bytes reply, struct fault *fault)
{
    static const char opening[] = "Code: ";
    static const char exception[] = "DB::Exception: ";
    const uint8_t *start = memmem(reply.data, reply.size, opening, strlen(opening));
    if (!start)
        return 0;
    char *text = memory_bytes(bytes_after(reply, (size_t)(start - reply.data) + strlen(opening)));
    char *cause = nullptr;
    unsigned code = (unsigned)strtoul(text, &cause, 10);
    char *named = strstr(cause, exception);
    if (named)
        cause = named + strlen(exception);
    cut_at(cause, "\n");
    cut_at(cause, " (version ");
    cut_at(cause, ", e.what() = ");
    if (code)
        fault_set(fault, judge(code)->kind, judge(code)->hint, "%s: %.*s (code %u)", label,
                  MOST_SHOWN_BYTES, cause, code);
    free(text);
    return code;
}

bool errors_refuse_stranger(const char *label, long status, struct fault *fault)
{
    bool passes = status >= HTTP_SERVER_ERROR || status == HTTP_TIMEOUT || status == HTTP_TOO_MANY;
    return fault_set(fault, passes ? FAULT_RETRY : FAULT_CONFIG,
                     "check that --to names ClickHouse's HTTP port: 8123, or 8443 with "
                     "clickhouses://",
                     "%s: the reply is not ClickHouse's (HTTP status %ld)", label, status);
}
