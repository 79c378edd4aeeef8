/* Finds the passwords in a line that is being typed, whose URL may not be complete yet. */
#pragma once

/* `is_address` says that the text is an address even if it has no "scheme://". Free the results. */

/* The same length, with a star for each byte that is or may become secret. */
char *secrets_mask(const char *text, bool is_address);
/* Without those bytes. */
char *secrets_leave_out(const char *text, bool is_address);
