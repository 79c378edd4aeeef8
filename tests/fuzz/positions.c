/* The input is text, which is read as a position, a GTID set and a URL. */
#include "tests/fuzz/fuzz.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/binlog/gtid.h"
#include "core/binlog/position.h"

static void read_place(const char *text)
{
    struct fault fault;
    struct place place;
    char shown[POSITION_TEXT_SIZE];
    if (!place_parse(text, &place, &fault))
        assert(fault.kind == FAULT_USAGE);
    else if (place.kind == PLACE_TIME)
        clock_local_text(place.time_us, shown);
    else if (place.kind == PLACE_POSITION)
        position_text(&place.position, shown);
}

static void read_gtids(const char *text)
{
    struct fault fault;
    struct gtid_set set = {};
    struct gtid_set again = {};
    struct buffer written = {};
    if (gtid_set_parse(text, &set, &fault)) {
        gtid_set_write(&set, &written);
        assert(gtid_set_parse(buffer_text(&written), &again, &fault));
        assert(gtid_set_covers(&set, &again) && gtid_set_covers(&again, &set));
    }
    buffer_release(&written);
    gtid_set_release(&set);
    gtid_set_release(&again);
}

static void read_url(char *text)
{
    struct fault fault;
    struct url url;
    char *shown = url_public(text);
    if (url_parse(text, &url, &fault)) {
        free(url_strict(&url));
        url_release(&url);
    }
    free(shown);
    url_wipe(text);
}

static void run(struct bytes input)
{
    char *text = memory_bytes(input);
    read_place(text);
    read_gtids(text);
    read_url(text);
    free(text);
}

const struct fuzz_target positions_target = { .name = "positions", .run = run };
