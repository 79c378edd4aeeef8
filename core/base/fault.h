/* What went wrong, what to do about it, and whether a retry can help.
 * The function that fails fills it in; the caller at the top reports it, once. */
#pragma once

enum fault_kind {
    FAULT_NONE,
    FAULT_RETRY,     /* may pass by itself: a server that is down, a full disk */
    FAULT_USAGE,     /* what the user typed is malformed */
    FAULT_CONFIG,    /* a person must change something */
    FAULT_GONE,      /* the wanted position is no longer in the log */
    FAULT_WITHHELD,  /* it is in the log, but the server's gtid_mode forbids sending it */
    FAULT_CORRUPT,   /* damaged or unknown data */
    FAULT_REJECTED,  /* a destination will never take this change */
    FAULT_CANCELLED, /* a struct cancel was triggered */
};

enum { FAULT_TEXT_SIZE = 768 };

struct fault {
    enum fault_kind kind;
    char message[FAULT_TEXT_SIZE]; /* may hold untrusted names: escape it for a terminal */
    char hint[FAULT_TEXT_SIZE];    /* the remedy; may be empty */
};

/* Each returns false, so that `return fault_set(...)` fails a function. `hint` may be NULL. */
[[gnu::format(printf, 4, 5)]] bool fault_set(struct fault *fault, enum fault_kind kind,
                                             const char *hint, const char *format, ...);
/* Replaces the hint with one that needs formatting. */
[[gnu::format(printf, 2, 3)]] bool fault_hint(struct fault *fault, const char *format, ...);
/* Puts "WHERE: " before the message. */
[[gnu::format(printf, 2, 3)]] bool fault_locate(struct fault *fault, const char *format, ...);
/* The message is followed by ": " and the text of errno. */
[[gnu::format(printf, 4, 5)]] bool fault_errno(struct fault *fault, enum fault_kind kind,
                                               const char *hint, const char *format, ...);
