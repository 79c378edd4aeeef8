/* A fault's remedy is worded for the command line. This says how to follow it in the console. */
#pragma once

/* Free it. */
char *remedy_for_console(const char *hint);
