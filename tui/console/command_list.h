/* Every command, in the order of the help: its function, then the rest of its struct command.
 * Whoever includes this defines COMMAND and MOVEMENT. */
/* clang-format off */
COMMAND(command_pause, .name = "pause", .keys = { 'p', 'Z' }, .label = "Pause",
        .help = "Pause or resume; nothing is skipped, and forwards go on",
        .brief = "pause or resume")
COMMAND(command_seek, .name = "seek", .keys = { 'S' }, .label = "Seek", .argument = "POSITION",
        .prompt = "Seek to", .complete = complete_position, .preview = preview_position,
        .example = "-15m   10:42   2027-01-02 10:42   binlog.000007:1942   gtid:SET   oldest",
        .help = "Start the view at a time, a position or a GTID", .brief = "start elsewhere")
COMMAND(command_live, .name = "live", .keys = { 'L' }, .label = "Live",
        .help = "Jump to the live end of the log", .brief = "go to the live end")
COMMAND(command_previous_transaction, .name = "previous-transaction", .keys = { '[' },
        .help = "Go to the previous transaction")
COMMAND(command_next_transaction, .name = "next-transaction", .keys = { ']' },
        .help = "Go to the next one; while paused, read one more")
COMMAND(command_pace, .name = "pace", .keys = { 'P' }, .argument = "SPEED", .prompt = "Pace",
        .complete = complete_pace, .example = "1x is the original pace; also 10x, 0.5x or full",
        .help = "Replay from the cursor at the original pace, or a multiple",
        .brief = "replay in real time")
COMMAND(command_connect, .name = "connect", .argument = "SOURCE", .prompt = "Server",
        .takes_address = true, .example = "mysql://user:password@host:port, or a binlog file",
        .help = "Name the server, when there is no connection yet")

MOVEMENT(.name = "up", .keys = { PRESS_UP, 'k' }, .motion = MOTION_UP, .group = COMMANDS_MOVE,
        .help = "Move up; above the first row, load earlier changes")
MOVEMENT(.name = "down", .keys = { PRESS_DOWN, 'j' }, .motion = MOTION_DOWN, .group = COMMANDS_MOVE,
        .help = "Move down")
MOVEMENT(.name = "page-up", .keys = { PRESS_PAGE_UP, 'b', PRESS_CONTROL('U') },
        .motion = MOTION_PAGE_UP, .group = COMMANDS_MOVE, .help = "Move up a page")
MOVEMENT(.name = "page-down", .keys = { PRESS_PAGE_DOWN, ' ', PRESS_CONTROL('D') },
        .motion = MOTION_PAGE_DOWN, .group = COMMANDS_MOVE, .help = "Move down a page")
MOVEMENT(.name = "first", .keys = { 'g', PRESS_HOME }, .motion = MOTION_FIRST,
        .group = COMMANDS_MOVE, .help = "Go to the first row")
MOVEMENT(.name = "follow", .keys = { 'G', 'F', PRESS_END }, .motion = MOTION_LAST,
        .group = COMMANDS_MOVE, .help = "Go to the last row, and follow new ones",
        .brief = "follow new rows")
MOVEMENT(.name = "left", .keys = { PRESS_LEFT, 'h' }, .motion = MOTION_LEFT, .group = COMMANDS_MOVE,
        .label = "Previous", .help = "Scroll left; in a change, show the one before")
MOVEMENT(.name = "right", .keys = { PRESS_RIGHT, 'l' }, .motion = MOTION_RIGHT,
        .group = COMMANDS_MOVE, .label = "Next", .help = "Scroll right; in a change, show the next")
COMMAND(command_open, .name = "open", .keys = { PRESS_ENTER }, .label = "Open",
        .group = COMMANDS_MOVE, .help = "Open the selected change or table", .brief = "look inside")
COMMAND(command_open, .name = "expand", .keys = { PRESS_ENTER }, .view = &detail_view,
        .label = "Expand", .group = COMMANDS_MOVE, .help = "In a change, show all of a long value")
COMMAND(command_back, .name = "back", .keys = { PRESS_ESCAPE }, .label = "Back",
        .group = COMMANDS_MOVE, .help = "Cancel, go back, or clear the marks",
        .brief = "cancel or go back")
COMMAND(command_pane, .name = "pane", .keys = { PRESS_TAB, PRESS_BACK_TAB }, .label = "Pane",
        .group = COMMANDS_MOVE, .help = "Go between the tables and the changes",
        .brief = "tables or changes")
COMMAND(command_zoom, .name = "zoom", .keys = { 'z' }, .group = COMMANDS_MOVE,
        .help = "Give the pane the whole screen, or give it back")
COMMAND(command_summary, .name = "summary", .keys = { 'd' }, .group = COMMANDS_MOVE,
        .help = "Show or hide the selected change below the list")

COMMAND(command_sort_left, .name = "sort-left", .keys = { '<' }, .group = COMMANDS_TABLES,
        .help = "Sort by the column to the left")
COMMAND(command_sort_right, .name = "sort-right", .keys = { '>' }, .group = COMMANDS_TABLES,
        .help = "Sort by the column to the right", .brief = "sort the tables")
COMMAND(command_sort, .name = "sort", .argument = "COLUMN", .prompt = "Sort by",
        .complete = complete_sort, .group = COMMANDS_TABLES, .help = "Sort by that column")
COMMAND(command_invert, .name = "invert", .keys = { 'I' }, .group = COMMANDS_TABLES,
        .help = "Reverse the order")

COMMAND(command_search, .name = "search", .keys = { '/' }, .label = "Search", .argument = "TEXT",
        .prompt = "Search", .group = COMMANDS_INVESTIGATE,
        .example = "part of any value, such as 4711 or anna@; or a whole one, as id=4711",
        .help = "Find text in values, here and then through the log", .brief = "find a value")
COMMAND(command_search_next, .name = "search-next", .keys = { 'n' }, .group = COMMANDS_INVESTIGATE,
        .help = "Find the next")
COMMAND(command_search_previous, .name = "search-previous", .keys = { 'N' },
        .group = COMMANDS_INVESTIGATE, .help = "Find the next, going the other way")
COMMAND(command_history, .name = "history", .keys = { 'H' }, .label = "History",
        .argument = "TABLE KEY", .complete = complete_table, .group = COMMANDS_INVESTIGATE,
        .help = "List every change to the selected row, or to that one",
        .brief = "of the selected row")
COMMAND(command_transaction, .name = "transaction", .keys = { 'a' }, .label = "Transaction",
        .group = COMMANDS_INVESTIGATE, .help = "List all of the selected change's transaction")
COMMAND(command_context, .name = "context", .keys = { 'C' }, .label = "Context",
        .group = COMMANDS_INVESTIGATE, .help = "Show the selected change in the main view")
COMMAND(command_transactions, .name = "transactions", .keys = { 't' }, .label = "Largest",
        .argument = "BY", .complete = complete_ranking, .group = COMMANDS_INVESTIGATE,
        .help = "List the largest transactions, by bytes, rows or duration",
        .brief = "the largest ones")
COMMAND(command_rank_next, .name = "rank-next", .keys = { '>' }, .view = &transactions_view,
        .label = "Sort", .group = COMMANDS_INVESTIGATE,
        .help = "Rank them by the column to the right")
COMMAND(command_rank_previous, .name = "rank-previous", .keys = { '<' }, .view = &transactions_view,
        .group = COMMANDS_INVESTIGATE, .help = "Rank them by the column to the left")
COMMAND(command_timeline, .name = "timeline", .keys = { 'T' }, .label = "Timeline",
        .group = COMMANDS_INVESTIGATE, .help = "Open or close the timeline; moving on it seeks",
        .brief = "activity over time")
MOVEMENT(.name = "earlier", .keys = { PRESS_LEFT }, .view = &timeline_view, .label = "Earlier",
        .motion = MOTION_LEFT, .group = COMMANDS_INVESTIGATE, .help = "Go to the bar before")
MOVEMENT(.name = "later", .keys = { PRESS_RIGHT }, .view = &timeline_view, .label = "Later",
        .motion = MOTION_RIGHT, .group = COMMANDS_INVESTIGATE, .help = "Go to the next bar")
MOVEMENT(.name = "previous-mark", .keys = { '[' }, .view = &timeline_view, .label = "Previous mark",
        .motion = MOTION_UP, .group = COMMANDS_INVESTIGATE,
        .help = "Go to the DDL or large transaction before")
MOVEMENT(.name = "next-mark", .keys = { ']' }, .view = &timeline_view, .label = "Next mark",
        .motion = MOTION_DOWN, .group = COMMANDS_INVESTIGATE, .help = "Go to the next one")
COMMAND(command_read_on, .name = "read-on", .keys = { 'r' }, .group = COMMANDS_INVESTIGATE,
        .help = "Let the stream read on, to count the rest of the log")
COMMAND(command_hex, .name = "hex", .keys = { 'x' }, .view = &detail_view, .label = "Hex",
        .group = COMMANDS_INVESTIGATE, .help = "In a change, show the bytes of the selected column")
COMMAND(command_undo, .name = "undo", .keys = { 'u' }, .label = "Undo", .argument = "FILE",
        .group = COMMANDS_INVESTIGATE,
        .help = "Write SQL that reverses the selection or the marked range",
        .brief = "SQL to reverse it")
COMMAND(command_undo_transaction, .name = "undo-transaction", .keys = { 'U' },
        .label = "Undo transaction", .argument = "FILE", .group = COMMANDS_INVESTIGATE,
        .help = "The same for all of the selected change's transaction")
COMMAND(command_mark, .name = "mark", .keys = { 'm' }, .label = "Mark",
        .group = COMMANDS_INVESTIGATE, .help = "Mark the start of a range, then its end",
        .brief = "mark a range")
COMMAND(command_as, .name = "as", .keys = { 'v' }, .label = "As sent", .argument = "FORMAT",
        .complete = complete_format, .group = COMMANDS_INVESTIGATE,
        .help = "Show the change as a destination gets it; again for the next",
        .brief = "see it as sent")
COMMAND(command_copy, .name = "copy", .keys = { 'c' }, .label = "Copy", .argument = "WHAT",
        .complete = complete_copy, .group = COMMANDS_INVESTIGATE,
        .help = "Copy the change as json, text or sql, or its position or gtid",
        .brief = "to the clipboard")
COMMAND(command_save, .name = "save", .keys = { 's' }, .label = "Save", .argument = "FILE",
        .prompt = "Save to", .group = COMMANDS_INVESTIGATE,
        .help = "Write the change's JSON, or the page, to a new file", .brief = "to a file")

COMMAND(command_filters, .name = "filters", .keys = { 'f' }, .label = "Filters",
        .group = COMMANDS_FILTER, .help = "Open or close the panel of rules",
        .brief = "their panel")
COMMAND(command_include, .name = "include", .keys = { 'i' }, .view = &filters_view,
        .label = "Include", .argument = "P", .prompt = "Include", RULE(RULE_INCLUDE),
        .complete = complete_table, .example = "shop   shop.orders   shop.order_*   /shop\\..*s/",
        .help = "Show only tables that match", .brief = "show only these")
COMMAND(command_exclude, .name = "exclude", .keys = { 'x', 'o' }, .view = &filters_view,
        .label = "Exclude", .argument = "P", .prompt = "Exclude", RULE(RULE_EXCLUDE),
        .complete = complete_table, .example = "shop.sessions   *.tmp_*   /.*_(old|bak)/",
        .help = "Hide tables that match", .brief = "hide tables")
COMMAND(command_where, .name = "where", .keys = { 'e' }, .view = &filters_view, .label = "Where",
        .argument = "EXPR", .prompt = "Where", RULE(RULE_WHERE), .complete = complete_column,
        .example = "status = 'paid' and total > 100   changed(status)   old.note is null",
        .help = "Show only rows for which it holds", .brief = "test values")
COMMAND(command_op, .name = "op", .keys = { 'O' }, .view = &filters_view, .label = "Ops",
        .argument = "LIST", .prompt = "Operations", RULE(RULE_OP), .complete = complete_op,
        .example = "insert,update,delete,ddl", .help = "Show only these kinds of change")
COMMAND(command_drop, .name = "drop", .argument = "COLUMN", .prompt = "Drop", RULE(RULE_DROP),
        .complete = complete_table_column, .help = "Leave out db.table.column")
COMMAND(command_mask, .name = "mask", .argument = "COLUMN", .prompt = "Mask", RULE(RULE_MASK),
        .complete = complete_table_column, .help = "Replace db.table.column by a keyed hash")
COMMAND(command_route, .name = "route", .argument = "TARGET:P", .prompt = "Route", RULE(RULE_ROUTE),
        .complete = complete_table, .example = "all.orders:shard_*.orders_*",
        .help = "Rename or merge tables")
COMMAND(command_toggle, .name = "toggle", .keys = { ' ' }, .view = &filters_view, .label = "Toggle",
        .argument = "N", .group = COMMANDS_FILTER, .help = "Turn a rule off or on",
        .brief = "a rule off or on")
COMMAND(command_delete, .name = "delete", .keys = { 'D', PRESS_DELETE }, .view = &filters_view,
        .label = "Delete", .argument = "N", .group = COMMANDS_FILTER, .help = "Delete a rule")
COMMAND(command_only, .name = "only", .keys = { '+' }, .group = COMMANDS_FILTER,
        .help = "Include the selected table")
COMMAND(command_hide, .name = "hide", .keys = { '-' }, .group = COMMANDS_FILTER,
        .help = "Exclude the selected table")
COMMAND(command_hidden, .name = "hidden", .keys = { '.' }, .label = "Hidden",
        .group = COMMANDS_FILTER, .help = "Show what the rules hide, dimmed",
        .brief = "show them dimmed")
COMMAND(command_why, .name = "why", .keys = { 'y' }, .label = "Why", .argument = "TABLE",
        .complete = complete_table, .group = COMMANDS_FILTER,
        .help = "Say which rule shows or hides the selection", .brief = "which rule hid it")
COMMAND(command_export, .name = "export", .keys = { 'E' }, .label = "Export", .argument = "config",
        .complete = complete_export, .group = COMMANDS_FILTER,
        .help = "Give the rules as a command line, or a configuration",
        .brief = "as a command line")

COMMAND(command_forwards, .name = "forwards", .keys = { 'w' }, .label = "Forward",
        .group = COMMANDS_FORWARD, .help = "Open or close the panel of forwards",
        .brief = "their panel")
COMMAND(command_forward, .name = "forward", .keys = { 'n' }, .view = &forwards_view,
        .label = "From now", DESTINATION, .prompt = "Forward from now to",
        .example = "mongodb://host:27017   kafka://broker:9092/topic   file:///folder",
        .group = COMMANDS_FORWARD, .help = "Forward from now, with the rules that are on",
        .brief = "send to a URL")
COMMAND(command_forward_from, .name = "forward-from", .keys = { 's' }, .view = &forwards_view,
        .label = "From selected", DESTINATION, .prompt = "Forward from the selected change to",
        .group = COMMANDS_FORWARD, .help = "Forward from the selected change's transaction")
COMMAND(command_forward_copy, .name = "forward-copy", .keys = { 'c' }, .view = &forwards_view,
        .label = "With a copy", DESTINATION, .prompt = "Copy, then forward to",
        .group = COMMANDS_FORWARD, .help = "Copy the existing rows, then forward")
COMMAND(command_replay, .name = "replay", .keys = { 'R' }, .label = "Replay", DESTINATION,
        .prompt = "Replay the marked range to", .group = COMMANDS_FORWARD,
        .help = "Send the marked range, after a preview", .brief = "send the range")
COMMAND(command_reroute, .name = "reroute", .keys = { 'r' }, .view = &forwards_view,
        .label = "Route it elsewhere", .argument = "DATABASE", .prompt = "Send it to the database",
        .offer = offer_database, .group = COMMANDS_FORWARD,
        .help = "Send what would overwrite data to another database")
COMMAND(command_forward_pause, .name = "forward-pause", .keys = { ' ', 'p' },
        .view = &forwards_view, .label = "Pause", .argument = "N", .group = COMMANDS_FORWARD,
        .help = "Pause or resume a forward")
COMMAND(command_forward_stop, .name = "forward-stop", .keys = { 'x', 'D' }, .view = &forwards_view,
        .label = "Stop", .argument = "N", .group = COMMANDS_FORWARD,
        .help = "Save its position and stop it; again to remove it")

COMMAND(command_prompt, .name = "command", .keys = { ':' }, .label = "Command",
        .group = COMMANDS_GENERAL, .help = "Type a command; Tab completes, Up recalls",
        .brief = "type any command")
COMMAND(command_messages, .name = "messages", .keys = { 'M' }, .group = COMMANDS_GENERAL,
        .help = "Show earlier messages", .brief = "earlier messages")
COMMAND(command_mouse, .name = "mouse", .keys = { PRESS_F2 }, .group = COMMANDS_GENERAL,
        .help = "Use the mouse, or leave it to the terminal")
COMMAND(command_help, .name = "help", .keys = { '?', PRESS_F1 }, .label = "Help",
        .group = COMMANDS_GENERAL, .help = "Show this help")
COMMAND(command_quit, .name = "quit", .keys = { 'q', 'Q', PRESS_CONTROL('C') }, .label = "Quit",
        .group = COMMANDS_GENERAL, .help = "Quit; it asks while a forward runs", .brief = "leave")
/* clang-format on */
