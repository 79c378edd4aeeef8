#include "core/source/client.h"

#include "core/base/buffer.h"

enum { COMMAND_DUMP = 18, COMMAND_REGISTER = 21 };

static void add_uint(struct buffer *packet, uint64_t number, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buffer_add_char(packet, (char)(number >> (8 * i)));
}

static struct buffer registration(uint32_t server_id)
{
    struct buffer packet = {};
    add_uint(&packet, server_id, 4);
    add_uint(&packet, strlen("rowtap"), 1);
    buffer_add_text(&packet, "rowtap");
    add_uint(&packet, 0, 4); /* no user, password or port */
    add_uint(&packet, 0, 8); /* no rank, and no id of its source */
    return packet;
}

#ifdef MARIADB_PACKAGE_VERSION

enum { END_MARK = 254, LONGEST_END_PACKET = 8 };

const char *client_library_name(void)
{
    return "MariaDB Connector/C";
}

int client_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}

static bool send_command(MYSQL *mysql, int command, struct buffer *packet, bool await_reply)
{
    int failed = mysql->methods->db_command(mysql, (enum enum_server_command)command,
                                            (const char *)packet->data, packet->size,
                                            (my_bool)!await_reply, nullptr);
    buffer_release(packet);
    return !failed;
}

bool client_register_replica(MYSQL *mysql, uint32_t server_id)
{
    struct buffer packet = registration(server_id);
    return send_command(mysql, COMMAND_REGISTER, &packet, true);
}

bool client_start_dump(MYSQL *mysql, const char *file, uint32_t offset, uint16_t flags,
                       uint32_t server_id)
{
    struct buffer packet = {};
    add_uint(&packet, offset, 4);
    add_uint(&packet, flags, 2);
    add_uint(&packet, server_id, 4);
    buffer_add_text(&packet, file);
    return send_command(mysql, COMMAND_DUMP, &packet, false);
}

bool client_read_event(MYSQL *mysql, struct bytes *event)
{
    unsigned long size = mysql_net_read_packet(mysql);
    if (size == packet_error || size == 0)
        return false;
    bool ended = size <= LONGEST_END_PACKET && mysql->net.read_pos[0] == END_MARK;
    *event = bytes_of(mysql->net.read_pos + 1, ended ? 0 : size - 1);
    return true;
}

#else

const char *client_library_name(void)
{
    return "libmysqlclient";
}

int client_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}

/* The library has no call that registers, and its headers leave this table undefined. It starts
 * like this in the versions below. Any other is left unregistered, which only hides the replica
 * from SHOW REPLICAS. */
struct MYSQL_METHODS {
    void (*others[2])();
    bool (*send_command)(MYSQL *mysql, enum enum_server_command command, const uint8_t *head,
                         size_t head_size, const uint8_t *rest, size_t rest_size, bool skip_reply,
                         MYSQL_STMT *statement);
};
enum { FIRST_KNOWN_VERSION = 8'00'31, LAST_KNOWN_VERSION = 9'99'99 };

bool client_register_replica(MYSQL *mysql, uint32_t server_id)
{
    unsigned long version = mysql_get_client_version();
    if (version < FIRST_KNOWN_VERSION || version > LAST_KNOWN_VERSION)
        return true;
    struct buffer packet = registration(server_id);
    bool failed =
        mysql->methods->send_command(mysql, (enum enum_server_command)COMMAND_REGISTER, nullptr, 0,
                                     packet.data, packet.size, false, nullptr);
    buffer_release(&packet);
    return !failed;
}

bool client_start_dump(MYSQL *mysql, const char *file, uint32_t offset, uint16_t flags,
                       uint32_t server_id)
{
    MYSQL_RPL request = {
        .file_name = file,
        .start_position = offset,
        .server_id = server_id,
        .flags = flags,
    };
    return mysql_binlog_open(mysql, &request) == 0;
}

bool client_read_event(MYSQL *mysql, struct bytes *event)
{
    MYSQL_RPL reply = {};
    if (mysql_binlog_fetch(mysql, &reply) != 0)
        return false;
    *event = reply.size ? bytes_of(reply.buffer + 1, reply.size - 1) : bytes_of(nullptr, 0);
    return true;
}

#endif
