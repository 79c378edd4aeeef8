/* The language of --where. For one thread. */
#pragma once

#include "core/base/text_list.h"
#include "core/rules/comparand.h"
#include "core/stream/row.h"

enum operand_kind { OPERAND_LITERAL, OPERAND_COLUMN, OPERAND_OLD, OPERAND_NEW };

struct operand {
    enum operand_kind kind;
    bool by_bytes; /* after the word BINARY */
    size_t column; /* an index into the expression's columns */
    struct comparand literal;
};

enum node_kind {
    NODE_AND,
    NODE_OR,
    NODE_IN_INTEGERS, /* an OR of equalities, with a quicker way for an integer on the left */
    NODE_NOT,
    NODE_COMPARE,
    NODE_SAME, /* <=>, and so IS NULL */
    NODE_LIKE,
    NODE_CHANGED,
};

struct node {
    enum node_kind kind;
    unsigned accepted; /* NODE_COMPARE: the orders that make it true */
    struct operand left;
    struct operand right;
    wide_integer *integers; /* NODE_IN_INTEGERS: sorted */
    size_t integer_count;
    struct node *first_child;
    struct node *next_sibling;
};

struct expression {
    struct node *root;
    struct text_list columns; /* each name that it uses, once */
    bool looks_back;          /* it has old. or changed() */
    locale_t letters;
    struct buffer scratch;
    struct arena arena;
};

/* Fails with FAULT_USAGE, and says where. */
struct expression *expression_parse(const char *text, struct fault *fault);
void expression_free(struct expression *expression);

/* Where a table has no such column, in place of its index. */
enum {
    COLUMN_IS_MISSING = -1, /* no test of it is true */
    COLUMN_IS_UNNAMED = -2, /* it may be one of the columns whose names are not known */
};

/* What stood in the way of a plain answer. */
enum obstacle { OBSTACLE_NONE, OBSTACLE_UNDECIDED, OBSTACLE_MISMATCH };

struct evaluation {
    const struct row *row;
    const int *indexes; /* in the row's table, for each of the expression's columns */
    bool before;        /* a bare name means the value before the change */
    /* Results. */
    enum obstacle obstacle;
    size_t obstacle_column;
};

/* True if the row matches, or might: a change is not dropped for a value that was not logged. */
bool expression_admits(struct expression *expression, struct evaluation *evaluation);
