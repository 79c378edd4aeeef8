#include "tui/console/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "tui/console/palette.h"

enum { ESCAPE_DELAY_MS = 25, RESTORE_SIZE = 256 };

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGQUIT };
static const int handled_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH, SIGCONT };

static const struct {
    int key;
    int code;
    const char *name;
} special_keys[] = {
    { PRESS_UP, KEY_UP, "↑" },
    { PRESS_DOWN, KEY_DOWN, "↓" },
    { PRESS_LEFT, KEY_LEFT, "←" },
    { PRESS_RIGHT, KEY_RIGHT, "→" },
    { PRESS_PAGE_UP, KEY_PPAGE, "PgUp" },
    { PRESS_PAGE_DOWN, KEY_NPAGE, "PgDn" },
    { PRESS_HOME, KEY_HOME, "Home" },
    { PRESS_END, KEY_END, "End" },
    { PRESS_DELETE, KEY_DC, "Del" },
    { PRESS_BACK_TAB, KEY_BTAB, "S-Tab" },
    { PRESS_F1, KEY_F(1), "F1" },
    { PRESS_F2, KEY_F(2), "F2" },
    { PRESS_ENTER, KEY_ENTER, "Enter" },
    { PRESS_BACKSPACE, KEY_BACKSPACE, "Bksp" },
    { PRESS_TAB, 0, "Tab" },
    { PRESS_ESCAPE, 0, "Esc" },
    { ' ', 0, "Space" },
};

/* What terminals send that do not quite match their TERM. */
static const struct {
    const char *sequence;
    int code;
} common_sequences[] = {
    { "\033[A", KEY_UP },   { "\033[B", KEY_DOWN }, { "\033[C", KEY_RIGHT }, { "\033[D", KEY_LEFT },
    { "\033[H", KEY_HOME }, { "\033[F", KEY_END },  { "\033[1~", KEY_HOME }, { "\033[4~", KEY_END },
};

struct terminal {
    SCREEN *screen;
    FILE *input;
    int signals;
    bool gone;
    bool mouse;
};

/* A signal handler can reach only what is global. It is set before the handlers are. */
static struct {
    struct termios modes;
    char sequences[RESTORE_SIZE];
    size_t size;
    atomic_bool is_needed;
    struct sigaction previous[COUNT_OF(crash_signals)];
} rescue;

static void remove_crash_handlers(void)
{
    rescue.is_needed = false;
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        sigaction(crash_signals[i], &rescue.previous[i], nullptr);
}

void terminal_rescue(void)
{
    if (!atomic_exchange(&rescue.is_needed, false))
        return;
    /* The screen thread may still be drawing. */
    int screen = dup(STDOUT_FILENO);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (screen < 0 || nowhere < 0 || dup2(nowhere, STDOUT_FILENO) < 0)
        screen = STDOUT_FILENO;
    if (write(screen, rescue.sequences, rescue.size) >= 0)
        tcsetattr(screen, TCSANOW, &rescue.modes);
}

static void on_crash(int signal_number)
{
    terminal_rescue();
    remove_crash_handlers();
    raise(signal_number);
}

static void add_rescue_sequence(const char *sequence)
{
    if (sequence && strlen(sequence) < RESTORE_SIZE - rescue.size)
        rescue.size = (size_t)(stpcpy(rescue.sequences + rescue.size, sequence) - rescue.sequences);
}

static void install_crash_handlers(void)
{
    static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
    add_rescue_sequence("\033[?1000l\033[?1006l"); /* the mouse */
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        add_rescue_sequence(tigetstr(capabilities[i]));
    rescue.is_needed = true;
    struct sigaction action = { .sa_handler = on_crash };
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        sigaction(crash_signals[i], &action, &rescue.previous[i]);
}

/* Blocked in every thread, they arrive as input, and not at the handlers that ncurses sets. */
static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        sigaddset(&signals, handled_signals[i]);
        signal(handled_signals[i], SIG_DFL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void mask_signal(int how, int signal_number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal_number);
    pthread_sigmask(how, &signals, nullptr);
}

static void follow_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(size.ws_row, size.ws_col);
    terminal_repaint();
}

static void close_input(FILE *input)
{
    if (input && input != stdin)
        fclose(input);
}

struct terminal *terminal_open(bool input_is_data, struct fault *fault)
{
    FILE *input = input_is_data || !isatty(STDIN_FILENO) ? fopen("/dev/tty", "re") : stdin;
    if (!input || tcgetattr(STDOUT_FILENO, &rescue.modes) != 0) {
        close_input(input);
        fault_set(fault, FAULT_USAGE, "use `rowtap tail` to write changes to a file or a pipe",
                  "the console needs a terminal");
        return nullptr;
    }
    SCREEN *screen = newterm(nullptr, stdout, input);
    if (!screen || !tigetstr("cup")) {
        if (screen)
            endwin();
        close_input(input);
        fault_set(fault, FAULT_CONFIG, "set TERM=xterm-256color, or use `rowtap tail`",
                  "the console cannot draw on a terminal of type '%s'",
                  getenv("TERM") ? getenv("TERM") : "");
        return nullptr;
    }
    install_crash_handlers();
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    for (size_t i = 0; i < COUNT_OF(common_sequences); i++)
        define_key(common_sequences[i].sequence, common_sequences[i].code);
    palette_start();
    follow_size();

    struct terminal *terminal = memory_new(1, sizeof *terminal);
    *terminal = (struct terminal){ .screen = screen, .input = input, .signals = catch_signals() };
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    endwin();
    remove_crash_handlers();
    delscreen(terminal->screen);
    close_input(terminal->input);
    close(terminal->signals);
    free(terminal);
    /* Ctrl-C can now cut short the wait for forwards to save. */
    mask_signal(SIG_UNBLOCK, SIGINT);
}

bool terminal_wait(struct terminal *terminal, int also, int64_t duration_us)
{
    struct pollfd watched[] = {
        { .fd = fileno(terminal->input), .events = POLLIN },
        { .fd = terminal->signals, .events = POLLIN },
        { .fd = also, .events = POLLIN },
    };
    int duration_ms = duration_us > 0 ? (int)((duration_us - 1) / MILLISECOND_US + 1) : 0;
    poll(watched, COUNT_OF(watched), duration_ms);
    terminal->gone |= (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    return watched[0].revents || watched[1].revents;
}

static int read_signal(struct terminal *terminal)
{
    struct signalfd_siginfo signal_info;
    if (read(terminal->signals, &signal_info, sizeof signal_info) != sizeof signal_info)
        return PRESS_NONE;
    if (signal_info.ssi_signo == SIGTSTP)
        return PRESS_CONTROL('Z');
    if (signal_info.ssi_signo != SIGWINCH && signal_info.ssi_signo != SIGCONT)
        return PRESS_LEAVE;
    follow_size();
    return PRESS_REDRAW;
}

static struct press read_mouse(void)
{
    MEVENT event = {};
    getmouse(&event);
    int key = event.bstate & BUTTON4_PRESSED   ? PRESS_WHEEL_UP
              : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
              : event.bstate & BUTTON1_PRESSED ? PRESS_CLICK
                                               : PRESS_REDRAW;
    return (struct press){ key, event.y, event.x };
}

static int key_of_character(wint_t character)
{
    if (character == '\n')
        return PRESS_ENTER;
    if (character == '\b')
        return PRESS_BACKSPACE;
    return character == 0 ? PRESS_REDRAW : (int)character;
}

/* A sequence that ncurses does not know would otherwise be read as Esc and a row of commands. */
static bool skip_unknown_sequence(void)
{
    int next = getch();
    if (next != '[') {
        if (next != ERR)
            ungetch(next);
        return false;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    return true;
}

struct press terminal_read(struct terminal *terminal)
{
    struct press press = { .key = terminal->gone ? PRESS_LEAVE : read_signal(terminal) };
    wint_t code = 0;
    int kind = press.key == PRESS_NONE ? get_wch(&code) : ERR;
    if (kind == ERR)
        return press;
    if (kind == OK && code == PRESS_ESCAPE && skip_unknown_sequence())
        return (struct press){ .key = PRESS_REDRAW };
    if (kind == OK)
        return (struct press){ .key = key_of_character(code) };
    if (code == KEY_MOUSE)
        return read_mouse();
    for (size_t i = 0; i < COUNT_OF(special_keys); i++) {
        if (special_keys[i].code == (int)code)
            return (struct press){ .key = special_keys[i].key };
    }
    return (struct press){ .key = PRESS_REDRAW };
}

const char *press_name(int key, char text[8])
{
    for (size_t i = 0; i < COUNT_OF(special_keys); i++) {
        if (special_keys[i].key == key)
            return special_keys[i].name;
    }
    snprintf(text, 8, "%s%c", key < ' ' ? "^" : "", key < ' ' ? key + 'A' - 1 : key);
    return text;
}

struct area terminal_begin_frame(void)
{
    attr_set(A_NORMAL, 0, nullptr);
    erase();
    return (struct area){ .height = LINES, .width = COLS };
}

void terminal_end_frame(const struct pen *cursor)
{
    curs_set(cursor != nullptr);
    leaveok(stdscr, cursor == nullptr);
    if (cursor)
        move(cursor->row, cursor->column);
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, true);
}

void terminal_suspend(void)
{
    endwin();
    kill(0, SIGTSTP);
    mask_signal(SIG_UNBLOCK, SIGTSTP);
    mask_signal(SIG_BLOCK, SIGTSTP);
    refresh();
    follow_size();
}

bool terminal_toggle_mouse(struct terminal *terminal)
{
    mmask_t wanted = terminal->mouse ? 0 : BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED;
    mouseinterval(0);
    terminal->mouse = mousemask(wanted, nullptr) != 0;
    return terminal->mouse;
}

void terminal_copy(struct bytes text)
{
    struct buffer sequence = {};
    buffer_add_text(&sequence, "\033]52;c;");
    text_add_base64(&sequence, text);
    buffer_add_char(&sequence, '\a');
    file_write_all(STDOUT_FILENO, buffer_bytes(&sequence));
    buffer_release(&sequence);
}
