/* The fewest digits that read back to the same number, as "-1.25e+02". Each returns the end. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHORTEST_SIZE = 32 };

char *shortest_float(char text[SHORTEST_SIZE], float number);
char *shortest_double(char text[SHORTEST_SIZE], double number);
/* Reads a number back, whatever the locale. False unless it is the whole text. */
bool shortest_read(const char *text, size_t size, double *number);

#ifdef __cplusplus
}
#endif
