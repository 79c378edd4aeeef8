#include "core/rules/expression.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/rules/expression_tokens.h"

#define EXAMPLE "an example: status in ('paid', 'sent') and total > 100 and not changed(note)"

enum { MAX_BYTES = 1 << 20, MAX_DEPTH = 100, MAX_COLUMNS = 1000, SHOWN_BYTES = 40 };

/* The first mistake sticks, and ends the input, so callers need not check each step. */
struct parser {
    const char *text;
    struct expression_token token;
    struct expression *expression;
    unsigned depth;
    bool failed;
    struct fault *fault;
};

static struct node *parse_or(struct parser *parser);

static void fail(struct parser *parser, const char *mistake)
{
    if (!parser->failed) {
        size_t column = 1;
        for (const char *next = parser->text; next < (const char *)parser->token.source.data;
             next++)
            column += (*next & 0xC0) != 0x80;
        fault_set(parser->fault, FAULT_USAGE, EXAMPLE, "at column %zu: %s", column, mistake);
    }
    parser->failed = true;
    parser->token.kind = TOKEN_END;
}

static void fail_expecting(struct parser *parser, const char *expected)
{
    struct bytes found = parser->token.source;
    char *mistake =
        found.size == 0
            ? memory_format("expected %s, but the expression ends", expected)
            : memory_format("expected %s, but found %.*s", expected,
                            found.size > SHOWN_BYTES ? SHOWN_BYTES : (int)found.size, found.data);
    fail(parser, mistake);
    free(mistake);
}

static void advance(struct parser *parser)
{
    if (parser->failed)
        return;
    const char *rest = (const char *)parser->token.source.data + parser->token.source.size;
    parser->token = expression_token_read(rest, &parser->expression->arena);
    if (parser->token.kind == TOKEN_BROKEN)
        fail(parser, (const char *)parser->token.value.data);
}

static bool is_at(const struct parser *parser, const char *word)
{
    return (parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_SYMBOL) &&
           strcasecmp((const char *)parser->token.value.data, word) == 0;
}

static bool take(struct parser *parser, const char *word)
{
    bool found = is_at(parser, word);
    if (found)
        advance(parser);
    return found;
}

/* Takes a word such as `old` only before that symbol, so that a column may have its name. */
static bool take_before(struct parser *parser, const char *word, char symbol)
{
    const char *rest = (const char *)parser->token.source.data + parser->token.source.size;
    if (!is_at(parser, word) || rest[strspn(rest, " \t\r\n")] != symbol)
        return false;
    advance(parser);
    advance(parser);
    return true;
}

static void expect(struct parser *parser, const char *word)
{
    if (!take(parser, word))
        fail_expecting(parser, word);
}

static bool is_at_name(const struct parser *parser)
{
    static const char *const reserved[] = { "and", "or", "not", "in", "is", "like", "between" };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (is_at(parser, reserved[i]))
            return false;
    return parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_QUOTED_NAME;
}

static struct operand parse_column(struct parser *parser, enum operand_kind kind)
{
    struct operand operand = { .kind = kind };
    struct text_list *columns = &parser->expression->columns;
    parser->expression->looks_back |= kind == OPERAND_OLD;
    if (!is_at_name(parser)) {
        fail_expecting(parser, kind == OPERAND_COLUMN ? "a column or a value" : "a column");
        return operand;
    }
    const char *name = (const char *)parser->token.value.data;
    while (operand.column < columns->count && strcasecmp(columns->items[operand.column], name) != 0)
        operand.column++;
    if (operand.column == MAX_COLUMNS)
        fail(parser, "it names more than 1000 columns");
    else if (operand.column == columns->count)
        text_list_add(columns, name);
    advance(parser);
    if (is_at(parser, "("))
        fail(parser, "the only function is changed(column)");
    if (is_at(parser, "."))
        fail(parser, "only old. or new. may stand before a column; tables are chosen by include");
    return operand;
}

static bool read_literal(const struct parser *parser, struct comparand *literal)
{
    struct bytes value = parser->token.value;
    if (parser->token.kind == TOKEN_NUMBER)
        *literal = comparand_of_number(value);
    else if (parser->token.kind == TOKEN_STRING)
        *literal = (struct comparand){ .kind = COMPARAND_TEXT, .text = value };
    else if (parser->token.kind == TOKEN_HEX)
        *literal = (struct comparand){ .kind = COMPARAND_BYTES, .text = value };
    else if (is_at(parser, "true") || is_at(parser, "false"))
        *literal = comparand_of_number(bytes_of_text(is_at(parser, "true") ? "1" : "0"));
    else
        return is_at(parser, "null");
    return true;
}

static struct operand parse_operand(struct parser *parser)
{
    bool by_bytes = take(parser, "binary");
    struct operand operand = { .kind = OPERAND_LITERAL };
    if (read_literal(parser, &operand.literal))
        advance(parser);
    else if (take_before(parser, "old", '.'))
        operand = parse_column(parser, OPERAND_OLD);
    else if (take_before(parser, "new", '.'))
        operand = parse_column(parser, OPERAND_NEW);
    else
        operand = parse_column(parser, OPERAND_COLUMN);
    operand.by_bytes = by_bytes;
    return operand;
}

static struct node *new_node(struct parser *parser, enum node_kind kind, struct node *first_child)
{
    struct node *node = arena_new(&parser->expression->arena, 1, sizeof *node);
    node->kind = kind;
    node->first_child = first_child;
    return node;
}

static struct node *new_test(struct parser *parser, enum node_kind kind, struct operand left)
{
    struct node *node = new_node(parser, kind, nullptr);
    node->left = left;
    return node;
}

static struct node *parse_compared(struct parser *parser, struct operand left, unsigned accepted)
{
    struct node *node = new_test(parser, NODE_COMPARE, left);
    node->accepted = accepted;
    node->right = parse_operand(parser);
    return node;
}

/* People paste thousands of keys into a list. */
static void index_integers(struct parser *parser, struct node *any)
{
    size_t count = 0;
    for (const struct node *item = any->first_child; item; item = item->next_sibling, count++)
        if (item->right.literal.kind != COMPARAND_INTEGER)
            return;
    any->kind = NODE_IN_INTEGERS;
    any->integers = arena_new(&parser->expression->arena, count, sizeof *any->integers);
    for (const struct node *item = any->first_child; item; item = item->next_sibling)
        any->integers[any->integer_count++] = item->right.literal.whole;
    qsort(any->integers, count, sizeof *any->integers, comparand_order_integers);
}

static struct node *parse_in(struct parser *parser, struct operand left)
{
    struct node *any = new_test(parser, NODE_OR, left);
    struct node **link = &any->first_child;
    expect(parser, "(");
    do {
        *link = parse_compared(parser, left, ORDER_EQUAL);
        link = &(*link)->next_sibling;
    } while (take(parser, ","));
    if (!take(parser, ")"))
        fail_expecting(parser, "a comma or )");
    index_integers(parser, any);
    return any;
}

static struct node *parse_between(struct parser *parser, struct operand left)
{
    struct node *low = parse_compared(parser, left, ORDER_EQUAL | ORDER_GREATER);
    expect(parser, "and");
    low->next_sibling = parse_compared(parser, left, ORDER_EQUAL | ORDER_LESS);
    return new_node(parser, NODE_AND, low);
}

static struct node *parse_binary(struct parser *parser, enum node_kind kind, struct operand left)
{
    struct node *node = new_test(parser, kind, left);
    node->right = parse_operand(parser);
    return node;
}

static struct node *parse_worded_test(struct parser *parser, struct operand left)
{
    bool is_null_test = take(parser, "is");
    bool negated = take(parser, "not");
    struct node *node = nullptr;
    if (is_null_test) {
        expect(parser, "null");
        node = new_test(parser, NODE_SAME, left);
    } else if (take(parser, "in")) {
        node = parse_in(parser, left);
    } else if (take(parser, "between")) {
        node = parse_between(parser, left);
    } else if (take(parser, "like")) {
        node = parse_binary(parser, NODE_LIKE, left);
        if (node->right.kind != OPERAND_LITERAL || node->right.literal.kind < COMPARAND_TEXT)
            fail(parser, "like needs a pattern in quotes before this point");
    } else {
        fail_expecting(parser, negated ? "in, like or between"
                                       : "=, !=, <, <=, >, >=, in, like, between or is null");
    }
    return negated ? new_node(parser, NODE_NOT, node) : node;
}

static struct node *parse_test(struct parser *parser)
{
    static const struct {
        const char *symbol;
        unsigned accepted;
    } comparisons[] = {
        { "=", ORDER_EQUAL },
        { "==", ORDER_EQUAL },
        { "!=", ORDER_LESS | ORDER_GREATER },
        { "<>", ORDER_LESS | ORDER_GREATER },
        { "<", ORDER_LESS },
        { "<=", ORDER_LESS | ORDER_EQUAL },
        { ">", ORDER_GREATER },
        { ">=", ORDER_GREATER | ORDER_EQUAL },
    };
    if (take_before(parser, "changed", '(')) {
        struct node *node = new_test(parser, NODE_CHANGED, parse_column(parser, OPERAND_NEW));
        parser->expression->looks_back = true;
        expect(parser, ")");
        return node;
    }
    struct operand left = parse_operand(parser);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (take(parser, comparisons[i].symbol))
            return parse_compared(parser, left, comparisons[i].accepted);
    if (take(parser, "<=>"))
        return parse_binary(parser, NODE_SAME, left);
    return parse_worded_test(parser, left);
}

static struct node *parse_factor(struct parser *parser)
{
    if (++parser->depth > MAX_DEPTH)
        fail(parser, "it is nested more than 100 deep");
    struct node *node;
    if (take(parser, "not")) {
        node = new_node(parser, NODE_NOT, parse_factor(parser));
    } else if (take(parser, "(")) {
        node = parse_or(parser);
        if (!take(parser, ")"))
            fail_expecting(parser, "and, or, or )");
    } else {
        node = parse_test(parser);
    }
    parser->depth--;
    return node;
}

static struct node *parse_chain(struct parser *parser, enum node_kind kind, const char *word,
                                const char *symbol, struct node *(*parse_link)(struct parser *))
{
    struct node *first = parse_link(parser);
    struct node *last = first;
    while (take(parser, word) || take(parser, symbol))
        last = last->next_sibling = parse_link(parser);
    return last == first ? first : new_node(parser, kind, first);
}

static struct node *parse_and(struct parser *parser)
{
    return parse_chain(parser, NODE_AND, "and", "&&", parse_factor);
}

static struct node *parse_or(struct parser *parser)
{
    return parse_chain(parser, NODE_OR, "or", "||", parse_and);
}

struct expression *expression_parse(const char *text, struct fault *fault)
{
    struct expression *expression = memory_new(1, sizeof *expression);
    struct parser parser = { .text = text, .expression = expression, .fault = fault };
    parser.token.source = bytes_of(text, 0);
    if (strlen(text) > MAX_BYTES)
        fail(&parser, "it is longer than 1 MB");
    advance(&parser);
    expression->root = parse_or(&parser);
    if (parser.token.kind != TOKEN_END)
        fail_expecting(&parser, "and, or, or the end");
    if (!parser.failed) {
        expression->letters = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        if (expression->letters)
            return expression;
        fault_errno(fault, FAULT_CONFIG, "install it", "cannot load the locale C.UTF-8");
    }
    expression_free(expression);
    return nullptr;
}

void expression_free(struct expression *expression)
{
    if (!expression)
        return;
    if (expression->letters)
        freelocale(expression->letters);
    text_list_release(&expression->columns);
    buffer_release(&expression->scratch);
    arena_release(&expression->arena);
    free(expression);
}
