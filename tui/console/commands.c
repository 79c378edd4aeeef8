#include "tui/console/commands.h"

#include "tui/console/detail.h"
#include "tui/console/inquiry.h"

#define DESTINATION .argument = "URL", .takes_address = true, .offer = offer_destination
#define RULE(rule_kind) .kind = (rule_kind), .preview = preview_rule, .group = COMMANDS_FILTER

const struct command commands[] = {
#define COMMAND(function, ...) { .run = (function), __VA_ARGS__ },
#define MOVEMENT(...) { __VA_ARGS__ },
#include "tui/console/command_list.h"
    {},
};
