#include "core/rules/expression.h"

#include <stdlib.h>
#include <sys/param.h>

#include "core/binlog/value_text.h"

/* SQL's three values, in the order that makes AND the least of them and OR the greatest. */
enum truth { TRUTH_FALSE, TRUTH_NULL, TRUTH_TRUE };

/* The answer lies between these. They differ only when the log does not tell a value. */
struct answer {
    enum truth least;
    enum truth most;
};

struct side {
    struct comparand comparand;
    const struct value *value; /* NULL for a literal */
    bool is_missing;
    bool is_unknown;
    bool lacks_labels;
};

static struct answer surely(enum truth truth)
{
    return (struct answer){ truth, truth };
}

static struct answer whether(bool holds)
{
    return surely(holds ? TRUTH_TRUE : TRUTH_FALSE);
}

static void note_obstacle(struct evaluation *evaluation, enum obstacle obstacle,
                          const struct operand *operand)
{
    if (operand->kind == OPERAND_LITERAL)
        return;
    evaluation->obstacle = obstacle;
    evaluation->obstacle_column = operand->column;
}

static struct answer undecided(struct evaluation *evaluation, const struct operand *operand)
{
    note_obstacle(evaluation, OBSTACLE_UNDECIDED, operand);
    return (struct answer){ TRUTH_FALSE, TRUTH_TRUE };
}

static const struct value *find_value(const struct evaluation *evaluation, enum operand_kind kind,
                                      size_t index)
{
    static const struct value null = { .kind = VALUE_NULL };
    const struct row *row = evaluation->row;
    if (kind == OPERAND_OLD || (kind == OPERAND_COLUMN && evaluation->before && row->before))
        return row->before ? &row->before[index] : &null;
    if (row->after && row->after[index].edited)
        return &row->after[index];
    return kind == OPERAND_NEW && !row->after ? &null : row_value(row, index);
}

static struct side find_side(const struct evaluation *evaluation, const struct operand *operand)
{
    struct side side = { .comparand = operand->literal };
    if (operand->kind != OPERAND_LITERAL) {
        int index = evaluation->indexes[operand->column];
        side.is_missing = index == COLUMN_IS_MISSING;
        side.is_unknown = index == COLUMN_IS_UNNAMED;
        if (index < 0)
            return side;
        enum column_type type = evaluation->row->table->columns[index].type;
        side.value = find_value(evaluation, operand->kind, (size_t)index);
        side.comparand = comparand_of_value(side.value);
        side.is_unknown = side.value->kind == VALUE_ABSENT;
        side.lacks_labels =
            side.value->kind == VALUE_UINT && (type == COLUMN_ENUM || type == COLUMN_SET);
    }
    if (operand->by_bytes && side.comparand.kind >= COMPARAND_LABEL)
        side.comparand.kind = COMPARAND_BYTES;
    return side;
}

/* Gives a number whose sign is not known its other reading. */
static bool read_as_unsigned(struct side *side)
{
    if (!side->value || side->value->kind != VALUE_SIGNLESS)
        return false;
    side->comparand.whole = value_unsigned_reading(side->value);
    return true;
}

static struct answer compare(struct expression *expression, struct evaluation *evaluation,
                             const struct node *node, struct side *left, struct side *right)
{
    unsigned orders = comparand_compare(&left->comparand, &right->comparand, expression->letters);
    if (read_as_unsigned(left))
        orders |= comparand_compare(&left->comparand, &right->comparand, expression->letters);
    if (read_as_unsigned(right))
        orders |= comparand_compare(&left->comparand, &right->comparand, expression->letters);

    const struct operand *column = left->value ? &node->left : &node->right;
    if (orders & ORDER_MISMATCH) {
        note_obstacle(evaluation, OBSTACLE_MISMATCH, column);
        return surely(TRUTH_NULL);
    }
    if (orders == ORDER_NULL)
        return node->kind == NODE_SAME ? whether(left->comparand.kind == right->comparand.kind)
                                       : surely(TRUTH_NULL);
    unsigned accepted = node->kind == NODE_SAME ? ORDER_EQUAL : node->accepted;
    if ((orders & accepted) && (orders & ~accepted))
        return undecided(evaluation, column);
    return whether(orders & accepted);
}

static struct answer like(struct expression *expression, const struct side *subject,
                          const struct comparand *pattern)
{
    if (subject->comparand.kind == COMPARAND_NULL)
        return surely(TRUTH_NULL);
    struct bytes text = subject->comparand.text;
    if (subject->value && subject->comparand.kind < COMPARAND_LABEL) {
        expression->scratch.size = 0;
        text_add_value(&expression->scratch, subject->value);
        text = buffer_bytes(&expression->scratch);
    }
    bool by_bytes = subject->comparand.kind == COMPARAND_BYTES || pattern->kind == COMPARAND_BYTES;
    return whether(comparand_like(text, pattern->text, by_bytes ? nullptr : expression->letters));
}

static struct answer test_values(struct expression *expression, struct evaluation *evaluation,
                                 const struct node *node)
{
    struct side left = find_side(evaluation, &node->left);
    struct side right = find_side(evaluation, &node->right);
    if (left.is_missing || right.is_missing)
        return surely(TRUTH_NULL);
    if (left.is_unknown || (left.lacks_labels && right.comparand.kind >= COMPARAND_LABEL))
        return undecided(evaluation, &node->left);
    if (right.is_unknown || (right.lacks_labels && left.comparand.kind >= COMPARAND_LABEL))
        return undecided(evaluation, &node->right);
    if (node->kind == NODE_LIKE)
        return like(expression, &left, &right.comparand);
    return compare(expression, evaluation, node, &left, &right);
}

static struct answer test_changed(struct evaluation *evaluation, const struct operand *operand)
{
    const struct row *row = evaluation->row;
    int index = evaluation->indexes[operand->column];
    if (index == COLUMN_IS_MISSING)
        return surely(TRUTH_NULL);
    if (!row->before || !row->after || (index >= 0 && !row_changed(row, (size_t)index)))
        return surely(TRUTH_FALSE);
    if (index < 0 || row->before[index].kind == VALUE_ABSENT)
        return undecided(evaluation, operand);
    return surely(TRUTH_TRUE);
}

static struct answer evaluate(struct expression *expression, struct evaluation *evaluation,
                              const struct node *node);

static struct answer test_all(struct expression *expression, struct evaluation *evaluation,
                              const struct node *first)
{
    struct answer answer = surely(TRUTH_TRUE);
    for (const struct node *node = first; node && answer.most > TRUTH_FALSE;
         node = node->next_sibling) {
        struct answer part = evaluate(expression, evaluation, node);
        answer = (struct answer){ MIN(answer.least, part.least), MIN(answer.most, part.most) };
    }
    return answer;
}

static struct answer test_any(struct expression *expression, struct evaluation *evaluation,
                              const struct node *first)
{
    struct answer answer = surely(TRUTH_FALSE);
    for (const struct node *node = first; node && answer.least < TRUTH_TRUE;
         node = node->next_sibling) {
        struct answer part = evaluate(expression, evaluation, node);
        answer = (struct answer){ MAX(answer.least, part.least), MAX(answer.most, part.most) };
    }
    return answer;
}

static struct answer test_in_integers(struct expression *expression, struct evaluation *evaluation,
                                      const struct node *node)
{
    struct side side = find_side(evaluation, &node->left);
    if (!side.value || (side.value->kind != VALUE_INT && side.value->kind != VALUE_UINT))
        return test_any(expression, evaluation, node->first_child);
    return whether(bsearch(&side.comparand.whole, node->integers, node->integer_count,
                           sizeof *node->integers, comparand_order_integers));
}

static struct answer negate(struct answer answer)
{
    return (struct answer){ TRUTH_TRUE - answer.most, TRUTH_TRUE - answer.least };
}

static struct answer evaluate(struct expression *expression, struct evaluation *evaluation,
                              const struct node *node)
{
    switch (node->kind) {
    case NODE_AND:
        return test_all(expression, evaluation, node->first_child);
    case NODE_OR:
        return test_any(expression, evaluation, node->first_child);
    case NODE_IN_INTEGERS:
        return test_in_integers(expression, evaluation, node);
    case NODE_NOT:
        return negate(evaluate(expression, evaluation, node->first_child));
    case NODE_CHANGED:
        return test_changed(evaluation, &node->left);
    default:
        return test_values(expression, evaluation, node);
    }
}

bool expression_admits(struct expression *expression, struct evaluation *evaluation)
{
    struct answer answer = evaluate(expression, evaluation, expression->root);
    bool was_in_doubt = answer.most == TRUTH_TRUE && answer.least != TRUTH_TRUE;
    if (evaluation->obstacle == OBSTACLE_UNDECIDED && !was_in_doubt)
        evaluation->obstacle = OBSTACLE_NONE;
    return answer.most == TRUTH_TRUE;
}
