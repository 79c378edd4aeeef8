// C has no call for this: printf would have to be tried at each precision.
#include "core/binlog/shortest.h"

#include <charconv>

char *shortest_float(char text[SHORTEST_SIZE], float number)
{
    return std::to_chars(text, text + SHORTEST_SIZE, number, std::chars_format::scientific).ptr;
}

char *shortest_double(char text[SHORTEST_SIZE], double number)
{
    return std::to_chars(text, text + SHORTEST_SIZE, number, std::chars_format::scientific).ptr;
}

bool shortest_read(const char *text, size_t size, double *number)
{
    std::from_chars_result result = std::from_chars(text, text + size, *number);
    return result.ec == std::errc() && result.ptr == text + size;
}
