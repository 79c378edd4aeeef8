/* Global transaction ids, and sets of them, in MySQL's form and in MariaDB's. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

enum {
    GTID_UUID_SIZE = 16,
    GTID_TAG_LIMIT = 32,
    GTID_ORIGIN_LIMIT = 20000, /* in a set that is read: finding one takes a walk over all */
};

/* What numbers count within: a server and a tag, or on MariaDB a domain. */
struct gtid_origin {
    bool mariadb;
    uint32_t domain;
    uint32_t server_id;
    uint8_t uuid[GTID_UUID_SIZE];
    char tag[GTID_TAG_LIMIT + 1];
};

struct gtid {
    struct gtid_origin origin;
    uint64_t number; /* 0: the transaction has no GTID */
};

/* By which MySQL's replicas apply transactions side by side. Zero on MariaDB. */
struct logical_clock {
    uint64_t last_committed;
    uint64_t sequence_number;
};

/* Zeroed, it is empty. A MariaDB GTID stands for itself and all before it in its domain. */
struct gtid_set {
    struct gtid_series *series;
    size_t count;
};

void gtid_write(const struct gtid *gtid, struct buffer *text);
/* Whether the text is one GTID, and no set. */
bool gtid_parse(const char *text, struct gtid *gtid);
bool gtid_equal(const struct gtid *left, const struct gtid *right);

/* Adds to the set. Takes blanks, line ends and either case. Fails with FAULT_USAGE. */
bool gtid_set_parse(const char *text, struct gtid_set *set, struct fault *fault);
void gtid_set_write(const struct gtid_set *set, struct buffer *text);
void gtid_set_add(struct gtid_set *set, const struct gtid *gtid);
void gtid_set_add_range(struct gtid_set *set, const struct gtid_origin *origin, uint64_t first,
                        uint64_t last);
void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *others);
bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid);
bool gtid_set_covers(const struct gtid_set *set, const struct gtid_set *part);
/* Whether the sets have a writing server in common. */
bool gtid_set_is_related(const struct gtid_set *set, const struct gtid_set *other);
/* Whether it is one MySQL GTID, which is then stored in `gtid`. */
bool gtid_set_is_lone(const struct gtid_set *set, struct gtid *gtid);
void gtid_set_release(struct gtid_set *set);
