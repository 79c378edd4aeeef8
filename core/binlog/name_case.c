#include "core/binlog/name_case.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "core/base/memory.h"
#include "core/binlog/utf8.h"

/* Capitals that are newer than the servers' table, so that they have no small letter there. */
static const uint32_t caseless[][2] = {
    { 0x220, 0x220 },   { 0x23A, 0x37F },        { 0x3CF, 0x3D8 },   { 0x3F4, 0x3FF },
    { 0x48A, 0x48A },   { 0x4C0, 0x4C0 },        { 0x4C5, 0x4C5 },   { 0x4C9, 0x4C9 },
    { 0x4CD, 0x4CD },   { 0x4F6, 0x4F6 },        { 0x4FA, 0x52F },   { 0x10A0, 0x1CBF },
    { 0x1E9E, 0x1E9E }, { 0x1EFA, 0x1EFF },      { 0x2132, 0x2132 }, { 0x2183, 0x2183 },
    { 0x2C00, 0xFF00 }, { 0x10000, UINT32_MAX },
};

/* Small letters that utf8mb3_general_ci takes for the same, with a space before each group. */
static const char alike[] = " aàáâãäåāăąǎǟǡǻȁȃȧḁạảấầẩẫậắằẳẵặ bḃḅḇ"
                            " cçćĉċčḉ dďḋḍḏḑḓ"
                            " eèéêëēĕėęěȅȇȩḕḗḙḛḝẹẻẽếềểễệ fḟ gĝğġģǧǵḡ"
                            " hĥȟḣḥḧḩḫẖ iìíîïĩīĭįıǐȉȋḭḯỉị jĵǰ kķǩḱḳḵ"
                            " lĺļľḷḹḻḽ mḿṁṃ nñńņňǹṅṇṉṋ"
                            " oòóôõöōŏőơǒǫǭȍȏȫȭȯȱṍṏṑṓọỏốồổỗộớờởỡợ"
                            " pṕṗ rŕŗřȑȓṙṛṝṟ sßśŝşšſșṡṣṥṧṩẛ tţťțṫṭṯṱẗ"
                            " uùúûüũūŭůűųưǔǖǘǚǜȕȗṳṵṷṹṻụủứừửữự vṽṿ"
                            " wŵẁẃẅẇẉẘ xẋẍ yýÿŷȳẏẙỳỵỷỹ zźżžẑẓẕ µμ æǣǽ"
                            " øǿ ǯʒ \u0345ΐίιϊἰἱἲἳἴἵἶἷὶ\u1FBEῐῑῒῖῗ"
                            " άαἀἁἂἃἄἅἆἇὰᾀᾁᾂᾃᾄᾅᾆᾇᾰᾱᾲᾳᾴᾶᾷ"
                            " έεἐἑἒἓἔἕὲ"
                            " ήηἠἡἢἣἤἥἦἧὴᾐᾑᾒᾓᾔᾕᾖᾗῂῃῄῆῇ"
                            " οόὀὁὂὃὄὅὸ ΰυϋύὐὑὒὓὔὕὖὗὺῠῡῢῦῧ"
                            " ωώὠὡὢὣὤὥὦὧὼᾠᾡᾢᾣᾤᾥᾦᾧῲῳῴῶῷ βϐ θϑ κϰ"
                            " πϖ ρϱῤῥ ςσϲ φϕ ϒϓϔ еѐёӗ гѓ ії кќ иѝӣӥ уўӯӱӳ аӑӓ"
                            " жӂӝ зӟ оӧ чӵ ыӹ эӭ ѵѷ әӛ өӫ";

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
}

static uint32_t lower(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x80)
        return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    for (size_t i = 0; i < COUNT_OF(caseless); i++)
        if (code >= caseless[i][0] && code <= caseless[i][1])
            return code;
    pthread_once(&once, load_unicode);
    return unicode ? towlower_l(code, unicode) : code;
}

bool names_match(const char *left, const char *right)
{
    if (!left || !right)
        return false;
    const uint8_t *one = (const uint8_t *)left;
    const uint8_t *other = (const uint8_t *)right;
    while (*one && *other)
        if (lower(utf8_take(&one, nullptr)) != lower(utf8_take(&other, nullptr)))
            return false;
    return *one == *other;
}

static uint32_t plain(uint32_t code)
{
    uint8_t letter[sizeof code + 1] = {};
    code = lower(code);
    utf8_put(letter, code);
    const uint8_t *at = code < 0x80 ? nullptr : (const uint8_t *)strstr(alike, (char *)letter);
    if (!at)
        return code;
    while (at[-1] != ' ')
        at--;
    return utf8_take(&at, nullptr);
}

/* Neither mapping makes a character longer. */
static const char *map_name(const char *name, uint32_t (*map)(uint32_t), struct arena *arena)
{
    if (!utf8_is_valid(bytes_of_text(name)))
        return name;
    uint8_t *mapped = arena_new(arena, strlen(name) + 1, 1);
    uint8_t *to = mapped;
    for (const uint8_t *at = (const uint8_t *)name; *at;)
        to = utf8_put(to, map(utf8_take(&at, nullptr)));
    return (const char *)mapped;
}

const char *name_fold(const char *name, struct arena *arena)
{
    return map_name(name, lower, arena);
}

const char *name_fold_accents(const char *name, struct arena *arena)
{
    return map_name(name, plain, arena);
}
